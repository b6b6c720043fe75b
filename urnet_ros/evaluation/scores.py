"""Everything that is measured over a stream of labelled frames."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from urnet_ros.camera.depth import has_reading
from urnet_ros.camera.frame import Frame
from urnet_ros.evaluation.class_mapping import ClassMapping
from urnet_ros.evaluation.flicker import Flicker
from urnet_ros.evaluation.metrics import BoundaryIoU, Confusion, Reliability, histogram
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.ground import GroundTracker
from urnet_ros.stream.samples import Samples
from urnet_ros.utils.errors import error_prefix

if TYPE_CHECKING:  # replay scores a node's output, and needs no torch
    from urnet_ros.runtime.segmenter import Segmenter

WORST_FRAMES = 8


class Example(NamedTuple):
    """One of the worst frames, with the labels that it was compared with."""

    score: float
    frame: Frame
    result: Segmentation
    reference: np.ndarray | None


class Scores:
    """Accumulates figures in constant memory: beyond counts, a few numbers a frame."""

    def __init__(
        self,
        classes: LabelSet,
        truth: ClassMapping | None = None,
        second: ClassMapping | None = None,
    ) -> None:
        self.classes, self._truth, self._second = classes, truth, second
        self.confusion, self._agreement = (Confusion(len(classes.names)) for _ in range(2))
        self._reliability, self._boundaries = Reliability(), BoundaryIoU()
        self._flicker = None if truth else Flicker()
        self._shares = np.zeros(UNLABELLED + 1)
        self.ranked_by = "pixel_accuracy" if truth else "agreement" if second else "confidence"
        self.series: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._mounting: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._worst: list[tuple[float, int, Example]] = []
        self.frames = 0

    def add(self, frame: Frame, result: Segmentation, second: Segmentation | None = None) -> None:
        """Count a frame, with a second model's result if there is one."""
        labels, reference = result.labels, None
        figures = {
            "confidence": cv2.mean(result.confidence)[0] * 100 / 255,
            "valid_depth": 100 * np.count_nonzero(has_reading(frame.depth)) / labels.size,
        }
        self._shares += histogram(labels) / labels.size
        if self._flicker:
            figures["flicker"] = self._flicker.add(frame.rgb, labels)
        if self._second and second:
            reference = self._second(second.labels)
            self._agreement.add(reference, labels)
            figures["agreement"] = _matching(labels, reference)
        if self._truth:
            with error_prefix(f"frame {frame.name}"):
                reference = None if frame.truth is None else self._truth(frame.truth)
                figures["pixel_accuracy"] = self._score(result, reference)
        for name, value in figures.items():
            self.series[name].append(value)
        if frame.calibration:
            self._measure_mounting(frame, result)
        self._rank(Example(float(figures[self.ranked_by]), frame, result, reference))
        self.frames += 1

    @property
    def worst(self) -> list[Example]:
        """The frames that scored lowest on `ranked_by`, the worst first."""
        return [example for *_, example in sorted(self._worst, reverse=True)]

    def summary(self) -> dict[str, Any]:
        """Give the figures, in percent unless named otherwise; None is one that is not defined."""
        found: dict[str, Any] = {"frames": self.frames}
        if self._truth:
            found |= self._accuracy(self._truth)
        if self._second:
            found["agreement"] = self._agreement.pixel_accuracy
            found["agreement_miou"] = self._agreement.miou
        for name in ("flicker", "confidence", "valid_depth"):
            if name in self.series:
                found[name] = _mean(np.array(self.series[name]))
        found |= {name: float(np.median(values)) for name, values in self._mounting.items()}
        found["classes"] = [self._class(i, name) for i, name in enumerate(self.classes.names)]
        found["worst_frames"] = [
            {"name": x.frame.name, self.ranked_by: x.score} for x in self.worst
        ]
        return found

    def _measure_mounting(self, frame: Frame, result: Segmentation) -> None:
        """Fit each frame's ground by itself, since a data set's frames are unrelated."""
        if ground := GroundTracker().update(Samples(frame, result, self.classes)):
            for name, value in ground.mounting().items():
                self._mounting[name].append(value)

    def _score(self, result: Segmentation, truth: np.ndarray | None) -> float:
        if truth is None:
            return np.nan
        if truth.shape != result.labels.shape:
            sizes = [f"{x.shape[1]}x{x.shape[0]}" for x in (truth, result.labels)]
            raise ValueError(f"the truth is {sizes[0]}, and colour is {sizes[1]}")
        self.confusion.add(truth, result.labels)
        self._boundaries.add(truth, result.labels)
        counts = (truth != UNLABELLED) & (result.labels != UNLABELLED)
        self._reliability.add(result.confidence, result.labels == truth, counts)
        return _matching(result.labels, truth)

    def _rank(self, example: Example) -> None:
        if not np.isnan(example.score):
            push = heapq.heappush if len(self._worst) < WORST_FRAMES else heapq.heappushpop
            push(self._worst, (-example.score, -self.frames, example))

    def _accuracy(self, truth: ClassMapping) -> dict[str, Any]:
        confusion = self.confusion
        if not confusion.pixels.any():
            raise ValueError("no frame has labelled truth; do its stamps equal those of colour?")
        return {
            "scored_frames": int(np.isfinite(self.series["pixel_accuracy"]).sum()),
            "miou": _mean(confusion.iou[truth.covered]),
            "boundary_iou": _mean(self._boundaries.iou[truth.covered]),
            "pixel_accuracy": confusion.pixel_accuracy,
            "mean_accuracy": confusion.mean_accuracy,
            "calibration_error": self._reliability.error,
            "reliability": self._reliability.bins(),
            "confusion": confusion.matrix.tolist(),
        }

    def _class(self, id_: int, name: str) -> dict[str, Any]:
        found = {"name": name, "predicted_share": 100 * self._shares[id_] / self.frames}
        if self._truth:
            is_scored = id_ in self._truth.covered
            found["iou"] = _mean(self.confusion.iou[[id_]]) if is_scored else None
            found["accuracy"] = _mean(self.confusion.accuracy[[id_]])
            found["pixels"] = int(self.confusion.pixels[id_])
        return found


class Evaluation(NamedTuple):
    """The figures, and the per-frame detail behind them where there is any."""

    summary: dict[str, Any]
    scores: Scores | None


def class_mapping(names: Sequence[str] | None, to: "Segmenter") -> ClassMapping:
    """Map labels with these class names, or else the model's own ids, to a Segmenter's."""
    merged = dict(zip(to.info.label_set.names, to.targets, strict=True))
    return ClassMapping(names, to.label_set, merged)


def _matching(labels: np.ndarray, reference: np.ndarray) -> float:
    """Give the percentage of the reference's labelled pixels that have the same label."""
    known = reference != UNLABELLED
    count = np.count_nonzero(known)
    return 100 * np.count_nonzero(known & (labels == reference)) / count if count else np.nan


def _mean(values: np.ndarray) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else None
