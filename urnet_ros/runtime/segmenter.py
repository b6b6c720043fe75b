"""The one way from a camera frame to its labels."""

import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from urnet_ros.labels.label_set import UNLABELLED, Segmentation
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.runtime import weights
from urnet_ros.runtime.backends import open_backend
from urnet_ros.runtime.backends.base import Program, check_overflow
from urnet_ros.runtime.graph import ModelSource
from urnet_ros.runtime.letterbox import Box, Size, check_frame, letterbox
from urnet_ros.runtime.upsample import upsample_logits

INPUT_SIDES = range(32, 2049)
MAX_THREADS = 1024
_KEPT_PROGRAMS = 12  # enough for every batch size, or for multi-scale scoring

logger = logging.getLogger(__name__)


class Segmenter:
    """Labels each pixel of RGB-D frames, on the fastest back end present.

    It is compiled and warm once constructed. Calls from several threads take turns.

    Args:
        model: The name of a shipped model, or the path of a weights file.
        backend: "cuda", "openvino", "onnxruntime" or "torch".
        device: "cpu", "cuda" or "cuda:N"; for OpenVINO also "gpu" or "npu".
        precision: "float32", "bfloat16", "float16" or "int8".
        threads: How many CPU threads the network may use; 0 is all.
        input_size: The (height, width) that enters the network, in place of the model's own.
        label_set: The name or path of a label set that regroups the model's classes.
        threshold: Pixels less confident than this, from 0 to 1, are unlabelled.
    """

    _threshold: float

    def __init__(
        self,
        model: str | Path = "urnet-t",
        *,
        backend: str | None = "auto",
        device: str | None = "auto",
        precision: str | None = "auto",
        threads: int | None = 0,
        input_size: Sequence[int] | None = None,
        label_set: str | Path | None = None,
        threshold: float = 0.0,
    ) -> None:
        self.threshold = threshold
        self.path = weights.locate(model)
        self.info = weights.read_info(self.path)
        self.input_size = _checked_size(self.info.input_size if input_size is None else input_size)
        self.label_set = self.info.label_set
        self.targets = tuple(range(len(self.label_set.names)))  # each model class's new id
        if label_set:
            self.label_set, self.targets = load_regrouping(label_set, self.info.label_set)
        backend, device, precision = (
            str(x or "auto").lower() for x in (backend, device, precision)
        )
        self.source = ModelSource(self.path, self.targets if label_set else ())
        engine = open_backend(
            backend, self.source, device, precision, _checked_threads(threads or 0)
        )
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
        if not (isinstance(value, Real) and 0 <= value <= 1):
            raise ValueError(f"threshold is {value!r}; expected a number from 0 to 1")
        self._threshold = float(value)

    def __call__(self, rgb: np.ndarray, depth: np.ndarray | None = None) -> Segmentation:
        """Label uint8 RGB (HxWx3) with its depth (HxW; uint16 millimetres or float metres)."""
        return self.batch([rgb], [depth])[0]

    def batch(
        self, rgbs: Sequence[np.ndarray], depths: Sequence[np.ndarray | None]
    ) -> list[Segmentation]:
        """Label any number of frames, of any sizes, `batch_size` at a time."""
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
                    results.append(self._unlabel_unsure(result))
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
            check_frame(rgb, depth)
        # Batches grow in powers of two, so that few programs are compiled.
        program = self._compiled((1 << (len(rgbs) - 1).bit_length(), *size))
        frames = zip(rgbs, depths, program.rgb, program.depth, strict=False)
        rule = self.info.normalisation
        return program, [letterbox(rgb, depth, rule, a, b) for rgb, depth, a, b in frames]

    def _unlabel_unsure(self, result: Segmentation) -> Segmentation:
        if threshold := self.threshold:
            unsure = result.confidence < int(np.ceil(threshold * 255))
            np.bitwise_or(result.labels, unsure * np.uint8(UNLABELLED), out=result.labels)
        return result


def _checked_size(size: Sequence[int]) -> Size:
    if np.shape(size) != (2,) or any(side not in INPUT_SIDES for side in size):
        raise ValueError(
            f"input size is {size!r}; expected (height, width), each a whole number"
            f" from {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
        )
    return int(size[0]), int(size[1])


def _checked_threads(threads: int) -> int:
    if not (isinstance(threads, Integral) and 0 <= threads <= MAX_THREADS):
        raise ValueError(f"threads is {threads!r}; expected 0 (all) to {MAX_THREADS}")
    return int(threads)
