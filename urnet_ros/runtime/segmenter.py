"""Labels one frame at a time, and keeps nothing between frames."""

import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from urnet_ros.camera.check import require_same_size, validate_arrays
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.labels.segmentation import Segmentation, validate_threshold
from urnet_ros.runtime import weights
from urnet_ros.runtime.backends import open_backend
from urnet_ros.runtime.backends.base import Program, check_overflow
from urnet_ros.runtime.graph import ModelSource
from urnet_ros.runtime.letterbox import Box, Size, letterbox
from urnet_ros.runtime.model_options import DEFAULT_MODEL, ModelOptions
from urnet_ros.runtime.upsample import upsample_logits

INPUT_SIDES = range(32, 2049)
_KEPT_PROGRAMS = 12  # enough for every batch size, or for multi-scale scoring

logger = logging.getLogger(__name__)


class Segmenter:
    """Labels each pixel of RGB-D frames, on the fastest back end present.

    It is compiled and warm once constructed. Calls from several threads take turns.

    Args:
        model: The name of a shipped model, or the path of a weights file.
        threshold: Pixels less confident than this, from 0 to 1, are unlabelled.
        options: The fields of `ModelOptions`: backend, device, precision, threads, input_size
            and label_set.
    """

    _threshold: float

    def __init__(
        self, model: str | Path = DEFAULT_MODEL, *, threshold: float = 0.0, **options: Any
    ) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        self.options = chosen = ModelOptions(str(model), **given)
        self.threshold = threshold
        self.path = weights.locate(chosen.model)
        self.info = weights.read_info(self.path)
        size = chosen.input_size if any(chosen.input_size) else self.info.input_size
        self.input_size = _checked_size(size)
        self.label_set = self.info.label_set
        self.targets = tuple(range(len(self.label_set.names)))  # each model class's new id
        if chosen.label_set:
            self.label_set, self.targets = load_regrouping(chosen.label_set, self.info.label_set)
        self.source = ModelSource(self.path, self.targets if chosen.label_set else ())
        engine = open_backend(self.source, chosen)
        self.backend, self.device, self.precision = engine.name, engine.device, engine.precision
        self.batch_size = engine.batch_size
        self._compiled = lru_cache(_KEPT_PROGRAMS)(engine.compile)
        self._lock = threading.Lock()
        self(np.zeros((*self.input_size, 3), np.uint8))
        logger.info("running %s", self.description)

    @property
    def classes(self) -> list[str]:
        """The class names; a label is an index into them."""
        return list(self.label_set.names)

    @property
    def description(self) -> str:
        """The model and what runs it, in one line."""
        height, width = self.input_size
        engine = f"{self.backend} ({self.device}, {self.precision})"
        return f"{self.path.stem} at {width}x{height} on {engine}"

    @property
    def threshold(self) -> float:
        """Pixels less confident than this are unlabelled. It may change between frames."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._threshold = validate_threshold(value)

    def __call__(self, rgb: np.ndarray, depth: np.ndarray | None = None) -> Segmentation:
        """Label uint8 RGB (HxWx3) with its depth (HxW; uint16 millimetres or float metres)."""
        return self.batch([rgb], [depth])[0]

    def batch(
        self,
        rgbs: Sequence[np.ndarray],
        depths: Sequence[np.ndarray | None],
        threshold: float | None = None,
    ) -> list[Segmentation]:
        """Label any number of frames, of any sizes, `batch_size` at a time."""
        threshold = self.threshold if threshold is None else threshold
        if len(rgbs) != len(depths):
            raise ValueError(f"{len(rgbs)} colour and {len(depths)} depth images; expected pairs")
        results: list[Segmentation] = []
        for start in range(0, len(rgbs), self.batch_size):
            chunk = slice(start, start + self.batch_size)
            with self._lock:
                program, boxes = self.prepare(rgbs[chunk], depths[chunk], self.input_size)
                program.run()
                for result in program.segmentations(boxes):
                    check_overflow(result.confidence, self.precision)
                    results.append(result.thresholded(threshold))
        return results

    def logits(
        self,
        rgb: np.ndarray,
        depth: np.ndarray | None = None,
        input_size: Sequence[int] | None = None,
    ) -> np.ndarray:
        """Each class's logit at each pixel of the frame (float32 CxHxW), for any input size."""
        size = self.input_size if input_size is None else _checked_size(input_size)
        with self._lock:
            program, (box,) = self.prepare([rgb], [depth], size)
            program.run()
            logits, confidence = program.scores()
            check_overflow(confidence, self.precision)
            return upsample_logits(logits[0], box)

    def prepare(
        self, rgbs: Sequence[np.ndarray], depths: Sequence[np.ndarray | None], size: Size
    ) -> tuple[Program, list[Box]]:
        """A call's first stage: fill a program's input buffers. It takes no lock."""
        for rgb, depth in zip(rgbs, depths, strict=True):
            validate_arrays(rgb, depth)
            if depth is not None:
                require_same_size(rgb, depth)
        # Batches grow in powers of two, so that few programs are compiled.
        program = self._compiled((1 << (len(rgbs) - 1).bit_length(), *size))
        frames = zip(rgbs, depths, program.rgb, program.depth, strict=False)
        rule = self.info.normalisation
        return program, [letterbox(rgb, depth, rule, a, b) for rgb, depth, a, b in frames]


def _checked_size(size: Sequence[int]) -> Size:
    if np.shape(size) != (2,) or any(side not in INPUT_SIDES for side in size):
        raise ValueError(
            f"input size is {size!r}; expected (height, width), each a whole number"
            f" from {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
        )
    return int(size[0]), int(size[1])
