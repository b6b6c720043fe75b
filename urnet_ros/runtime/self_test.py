"""Try a fast form of a model against the plain one, on made-up frames."""

import numpy as np

from urnet_ros.runtime.backends.base import Program
from urnet_ros.runtime.letterbox import Box, Size, letterbox
from urnet_ros.runtime.normalise import Normalisation
from urnet_ros.runtime.upsample import upsample_logits

_FRAME = (121, 203)  # needs padding, and fills no kernel's last tile
_SAME_LABELS = 0.98  # Near a tie, rounding decides.


class Disagreement(ValueError):
    """A program's results are not those of the plain network."""


def synthetic_frame(size: Size, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Patches of random colour and depth, some of them holes."""
    random = np.random.default_rng(seed)
    patches = np.ix_(*(np.arange(side) * 8 // side for side in size))
    rgb, depth = random.integers(0, 256, (8, 8, 3), np.uint8), random.uniform(-1, 6, (8, 8))
    return rgb[patches], depth[patches]


def logit_error(found: np.ndarray, expected: np.ndarray) -> float:
    """The error's norm, relative to that of the expected logits."""
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def run_on_synthetic_frames(program: Program, rule: Normalisation) -> list[Box]:
    """Run a program on another frame in each place of its batch."""
    buffers = enumerate(zip(program.rgb, program.depth, strict=True))
    boxes = [letterbox(*synthetic_frame(_FRAME, seed), rule, *pair) for seed, pair in buffers]
    program.run()
    return boxes


def check_logits(program: Program, plain: Program, tolerance: float) -> None:
    """Refuse a program whose last run differs from the plain network's, in any frame."""
    for found, expected in zip(program.scores()[0], plain.scores()[0], strict=True):
        if not (error := logit_error(found, expected)) < tolerance:
            raise Disagreement(f"its logits are {error:.1%} off the plain network's")


def check_enlarging(program: Program, boxes: list[Box]) -> None:
    """Refuse a program whose full-size results are not its own scores, enlarged bilinearly."""
    results = program.segmentations(boxes)
    for result, box, logits, confidence in zip(results, boxes, *program.scores(), strict=True):
        same = (result.labels == upsample_logits(logits, box).argmax(0)).mean()
        sure = upsample_logits(confidence[..., None].astype(np.float32), box)[0]
        if same < _SAME_LABELS or np.abs(result.confidence - sure).max() > 1:
            raise Disagreement("its full-size labels or confidence differ from torch's")
