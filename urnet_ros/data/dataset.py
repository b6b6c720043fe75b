"""A labelled data set, whatever its layout on disk."""

import logging
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import check
from urnet_ros.camera.frame import Frame
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.parallel import parallel_map, with_progress

log = logging.getLogger(__name__)


def own_data(path: Path) -> dict[str, str]:
    """Data as one of a model's sources. Only its name is kept: a path may say too much."""
    return {path.resolve().name: "the terms of that data"}


@dataclass(frozen=True)
class Sample:
    """One frame. Labels are class ids with 255 for unlabelled; a classified image has an int."""

    name: str
    rgb: np.ndarray
    depth: np.ndarray
    labels: np.ndarray | int
    depth_file: Path | None = None  # for error messages
    teacher_logits: np.ndarray | None = None  # CxHxW, in a packed distillation job


@dataclass(frozen=True)
class Dataset:
    """Samples that are read when asked for.

    Depth is uint16 millimetres or float metres. If it has no unit, `metric` is false and it
    is float32 above 0 and up to 1, near being small.
    """

    label_set: LabelSet
    names: Sequence[str]
    read: Callable[[str], Sample]
    metric: bool = True
    task: Literal["semantic", "saliency", "classification", "unlabelled"] = "semantic"
    setup: CameraSetup = CameraSetup()
    sources: dict[str, str] = field(default_factory=dict)  # as in `ModelInfo`
    expects_every_class: bool = True  # so that one without labels is worth a warning

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Sample:
        sample = self.read(self.names[index])
        return replace(sample, depth=self._checked(sample).depth)

    def frame(self, index: int) -> Frame:
        """A sample as a camera's frame, with its labels as the truth."""
        sample = self.read(self.names[index])
        return replace(self._checked(sample), name=sample.name, truth=np.asarray(sample.labels))

    def check(self) -> np.ndarray:
        """Read every sample, so that a broken file is named before training starts.

        Returns how many pixels (or classified images) each class has.
        """
        each = with_progress(parallel_map(self._count, range(len(self))), len(self), "Checking")
        counts = sum(each, np.zeros(len(self.label_set.names), np.int64))
        self._report_absent(counts)
        return counts

    def _checked(self, sample: Sample) -> Frame:
        with error_prefix(sample.depth_file or sample.name):
            return check(sample.rgb, sample.depth, replace(self.setup, metric=self.metric))

    def _count(self, index: int) -> np.ndarray:
        classes = len(self.label_set.names)
        labels = np.ravel(self[index].labels)
        if self.task != "classification":
            labels = labels[labels != UNLABELLED]
        return np.bincount(labels, minlength=classes)

    def _report_absent(self, counts: np.ndarray) -> None:
        names = np.array(self.label_set.names)
        if np.count_nonzero(counts) < 2:
            found = f"only '{names[counts > 0][0]}'" if counts.any() else "no class"
            raise ValueError(
                f"the labels hold {found}, and training needs two classes; "
                "check the class ids and the ignore id (docs/datasets.md)"
            )
        if self.expects_every_class and not counts.all():
            absent = textwrap.shorten(", ".join(names[counts == 0]), 500)
            log.warning("In %d frames, no label has these classes: %s", len(self), absent)
