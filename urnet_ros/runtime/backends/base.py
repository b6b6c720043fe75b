"""What every back end offers: programs, each compiled for one input shape."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime.letterbox import Box
from urnet_ros.runtime.model_source import ModelSource, Shape
from urnet_ros.runtime.upsample import upsample_confidence, upsample_labels

Frames = np.ndarray | list[np.ndarray]  # an array for each frame of a batch


class PrecisionError(ValueError):
    """A back end does not offer the precision that was asked for."""


def check_overflow(confidence: Frames, precision: str) -> None:
    """The best of 255 classes has a confidence of 1 at least, so 0 comes only from NaN."""
    if precision == "float16" and not np.min(confidence):
        raise ValueError("the network overflows in float16; choose precision float32")


class Program(ABC):
    """Owns its input buffers: fill them, `run`, then read the results before the next run."""

    rgb: Any
    depth: Any

    def __init__(self, shape: Shape) -> None:
        self.rgb = np.zeros((*shape, 3), np.uint8)
        self.depth = np.zeros(shape, np.float32)

    @abstractmethod
    def run(self) -> None:
        """Start the graph on the input buffers."""

    def wait(self) -> None:  # noqa: B027
        """Return once a run has ended. Reading its results waits by itself."""

    @abstractmethod
    def scores(self) -> Sequence[Frames]:
        """The graph's outputs, which the next run may overwrite."""

    def segmentations(self, boxes: Sequence[Box]) -> list[Segmentation]:
        """Full-size results for the first frames, in arrays of their own."""
        return [
            Segmentation(upsample_labels(logits, box), upsample_confidence(confidence, box))
            for box, logits, confidence in zip(boxes, *self.scores(), strict=False)
        ]


class Backend(ABC):
    """An engine, set up for one model on one device. "auto" leaves a choice to it."""

    name: ClassVar[str]
    batch_size = 1  # how many frames it is worth running at once
    device: str
    precision: str

    def __init__(self, source: ModelSource, device: str, precision: str, threads: int) -> None:
        self.source = source
        self.threads = threads
        self.device = self.choose_device(device)
        offered = self.precisions()
        self.precision = offered[0] if precision == "auto" else precision
        if self.precision not in offered:
            hint = ". int8 needs OpenVINO on x86, and `urnet calibrate`" * (precision == "int8")
            raise PrecisionError(
                f"precision {precision!r} is not offered by the {self.name} back end for this"
                f" model on {self.device}; expected one of {['auto', *offered]}{hint}"
            )

    @abstractmethod
    def choose_device(self, device: str) -> str:
        """Resolve "auto", and refuse a device that is not there."""

    @abstractmethod
    def precisions(self) -> list[str]:
        """The precisions that run on the device, the default first."""

    def is_emulated(self, precision: str) -> bool:
        """Whether the device lacks instructions for an offered precision, which is then slow."""
        return False

    @abstractmethod
    def compile(self, shape: Shape) -> Program:
        """Prepare the graph for one input shape."""
