"""Checks an optimised program against eager torch, on synthetic frames."""

import numpy as np

from urnet_ros.runtime.backends.base import Program
from urnet_ros.runtime.letterbox import Box, Size, letterbox
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.runtime.upsample import upsample_logits

_FRAME_SIZE = (121, 203)  # needs padding, and leaves every kernel's last tile partial
_MIN_AGREEMENT = 0.98  # Near a tie, rounding decides.


class MismatchError(ValueError):
    """A program's results differ from the reference."""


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
    """Run a program on a different frame in each slot of its batch."""
    buffers = enumerate(zip(program.rgb, program.depth, strict=True))
    boxes = [letterbox(*synthetic_frame(_FRAME_SIZE, seed), rule, *pair) for seed, pair in buffers]
    program.run()
    return boxes


def check_logits(program: Program, reference: Program, tolerance: float) -> None:
    """Raise if the program's last logits differ from the reference's, in any frame."""
    for found, expected in zip(program.scores()[0], reference.scores()[0], strict=True):
        if not (error := logit_error(found, expected)) < tolerance:
            raise MismatchError(f"its logits differ from eager torch's by {error:.1%}")


def check_upsampling(program: Program, boxes: list[Box]) -> None:
    """Raise if the program's full-size results differ from its scores, upsampled bilinearly."""
    results = program.segmentations(boxes)
    for result, box, logits, confidence in zip(results, boxes, *program.scores(), strict=True):
        agreement = (result.labels == upsample_logits(logits, box).argmax(0)).mean()
        expected = upsample_logits(confidence[..., None].astype(np.float32), box)[0]
        if agreement < _MIN_AGREEMENT or np.abs(result.confidence - expected).max() > 1:
            raise MismatchError("its full-size labels or confidence differ from torch's")
