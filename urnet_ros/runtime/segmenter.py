"""Labels one frame at a time, and keeps nothing between frames."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import asdict
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from urnet_ros.camera.check import require_same_size, validate_arrays
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.labels.segmentation import Segmentation, validate_threshold
from urnet_ros.runtime import weights
from urnet_ros.runtime.backends import open_backend
from urnet_ros.runtime.backends.base import Backend, Program, check_overflow
from urnet_ros.runtime.gpu import gpu_warning
from urnet_ros.runtime.letterbox import Box, Size, fitted_size, letterbox
from urnet_ros.runtime.model_options import AUTO, DEFAULT_MODEL, ModelOptions
from urnet_ros.runtime.model_source import ModelSource, Shape
from urnet_ros.runtime.prediction import Prediction
from urnet_ros.runtime.self_test import synthetic_frame
from urnet_ros.runtime.upsample import upsample_logits
from urnet_ros.utils.parallel import batches, run_in_background

INPUT_SIDES = range(32, 2049)
_KEPT_PROGRAMS = 12  # enough for every batch size, or for multi-scale scoring
_CACHE_LOAD_TIME = 0.5  # seconds
_COMPILE_LOCK = threading.Lock()  # torch's tracer and CUDA's capture keep global state
_SHARED: "WeakValueDictionary[object, Segmenter]" = WeakValueDictionary()
_SHARED_LOCKS: dict[object, threading.Lock] = {}

T = TypeVar("T")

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
        wants_gpu = chosen.device.lower() == AUTO and chosen.backend in (AUTO, "torch")
        self.warning = gpu_warning() if wants_gpu else None
        if self.warning:
            logger.warning("warning: %s", self.warning)
        self._compiled = lru_cache(_KEPT_PROGRAMS)(partial(_compile, engine))
        self._compiling: dict[Size, futures.Future] = {}
        self._input_step = 0 if any(chosen.input_size) else self.info.input_step
        self._lock, self._compiling_lock = threading.Lock(), threading.Lock()
        frame = synthetic_frame(self.input_size)
        if not np.isfinite(self.predict(*([x] for x in frame))[0].logits).all():  # type: ignore[arg-type]
            raise ValueError(
                f"{self.path} is damaged: the network gives values that are not finite"
            )
        self(*frame)
        logger.info("running %s", self.description)

    @classmethod
    def shared(cls, options: ModelOptions) -> "Segmenter":
        """The one that this process already has for the same file and options, or a new one."""
        path = weights.locate(options.model)
        classes = weights.read_info(path).label_set
        grouping = options.label_set and repr(load_regrouping(options.label_set, classes))
        key = options, ModelSource(path).digest, grouping
        with _SHARED_LOCKS.setdefault(key, threading.Lock()):
            return _SHARED.get(key) or _SHARED.setdefault(key, cls(**asdict(options)))

    @property
    def classes(self) -> list[str]:
        """The class names; a label is an index into them."""
        return list(self.label_set.names)

    @property
    def guide(self) -> str:
        """The guide that the model's file names for this hardware; empty if there is none."""
        return weights.guide_of(self.path, "gpu" if self.device.startswith("cuda") else "cpu")

    @property
    def description(self) -> str:
        """The model and what runs it, in one line."""
        return self.describe()

    def describe(self, size: Size | None = None) -> str:
        """As `description`, at another input size."""
        height, width = size or self.input_size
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
        size: Size | None = None,
    ) -> list[Segmentation]:
        """Label any number of frames, of any sizes, `batch_size` at a time.

        `threshold` and the input's `size` take the place of the segmenter's own.
        """
        threshold = self.threshold if threshold is None else threshold

        def finish(program: Program, boxes: list[Box]) -> list[Segmentation]:
            results = program.segmentations(boxes)
            for result in results:
                check_overflow(result.confidence, self.precision)
            return [result.thresholded(threshold) for result in results]

        return self._run(rgbs, depths, finish, size)

    def predict(
        self,
        rgbs: Sequence[np.ndarray],
        depths: Sequence[np.ndarray | None],
        size: Size | None = None,
    ) -> list[Prediction]:
        """As `batch`, but stop at the low-resolution logits."""
        return self._run(rgbs, depths, self._predictions, size)

    def input_size_for(self, frame: Sequence[int], wait: bool = True) -> Size:
        """The size at which a frame of this (height, width) enters the network.

        A new size has to be compiled. Without `wait` that goes on in the background, and until
        it is done this gives the model's own size.
        """
        size = fitted_size((frame[0], frame[1]), self.input_size, self._input_step)
        if wait or size == self.input_size or self.backend == "cuda":  # which captures at once
            return size
        with self._compiling_lock:
            if size not in self._compiling:
                self._compiling[size] = run_in_background(self._compiled, (1, *size))
                futures.wait([self._compiling[size]], _CACHE_LOAD_TIME)
        return size if self._compiling[size].done() else self.input_size

    def compile_for(self, frame: Sequence[int], batch_size: int = 1) -> Size:
        """Compile now for frames of this (height, width), and give their input size."""
        size = self.input_size_for(frame)
        with self._lock:
            self._compiled((batch_size, *size))
        return size

    def logits(
        self,
        rgb: np.ndarray,
        depth: np.ndarray | None = None,
        input_size: Sequence[int] | None = None,
    ) -> np.ndarray:
        """Each class's logit at each pixel of the frame (float32 CxHxW), for any input size."""
        size = None if input_size is None else _checked_size(input_size)
        (prediction,) = self.predict([rgb], [depth], size)
        return upsample_logits(prediction.logits, prediction.box)

    def _run(
        self,
        rgbs: Sequence[np.ndarray],
        depths: Sequence[np.ndarray | None],
        finish: Callable[[Program, list[Box]], list[T]],
        input_size: Size | None,
    ) -> list[T]:
        if len(rgbs) != len(depths):
            raise ValueError(f"{len(rgbs)} colour and {len(depths)} depth images; expected pairs")
        for pair in zip(rgbs, depths, strict=True):
            validate_arrays(*pair)
        results: list[T] = []
        pairs = zip(rgbs, depths, strict=True)
        for size, alike in groupby(
            pairs, lambda pair: input_size or self.input_size_for(pair[0].shape)
        ):
            for chunk in batches(alike, self.batch_size):
                with self._lock:
                    program, boxes = self.prepare(
                        [x[0] for x in chunk], [x[1] for x in chunk], size
                    )
                    program.run()
                    results += finish(program, boxes)
        return results

    def _predictions(self, program: Program, boxes: list[Box]) -> list[Prediction]:
        logits, confidence = program.scores()
        check_overflow(confidence, self.precision)
        return [Prediction(x.copy(), box) for x, box in zip(logits, boxes, strict=False)]

    def prepare(
        self, rgbs: Sequence[np.ndarray], depths: Sequence[np.ndarray | None], size: Size
    ) -> tuple[Program, list[Box]]:
        """A call's first stage: fill a program's input buffers. It takes no lock."""
        for rgb, depth in zip(rgbs, depths, strict=True):
            if depth is not None:
                require_same_size(rgb, depth)
        # Batches grow in powers of two, so that few programs are compiled.
        program = self._compiled((1 << (len(rgbs) - 1).bit_length(), *size))
        frames = zip(rgbs, depths, program.rgb, program.depth, strict=False)
        rule = self.info.normalisation
        return program, [letterbox(rgb, depth, rule, a, b) for rgb, depth, a, b in frames]


def _compile(engine: Backend, shape: Shape) -> Program:
    with _COMPILE_LOCK:
        return engine.compile(shape)


def _checked_size(size: Sequence[int]) -> Size:
    if np.shape(size) != (2,) or any(side not in INPUT_SIDES for side in size):
        raise ValueError(
            f"input size is {size!r}; expected (height, width), each a whole number"
            f" from {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
        )
    return int(size[0]), int(size[1])
