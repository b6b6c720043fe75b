"""A labelled data set, whatever its layout on disk."""

import logging
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.utils.parallel import parallel_map, with_progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    """One frame. Labels are class ids with 255 for unlabelled; a classified image has an int."""

    name: str
    rgb: np.ndarray
    depth: np.ndarray
    labels: np.ndarray | int


@dataclass(frozen=True)
class Dataset:
    """Samples that are read when asked for.

    Depth is uint16 millimetres or float metres. If it has lost its unit, `metric` is false and it
    is float32 above 0 and up to 1, near being small.
    """

    label_set: LabelSet
    names: Sequence[str]
    read: Callable[[str], Sample]
    metric: bool = True
    task: Literal["semantic", "saliency", "classification", "unlabelled"] = "semantic"

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Sample:
        return self.read(self.names[index])

    def check(self) -> np.ndarray:
        """Read every sample, so that a broken file is named before training starts.

        Returns how many pixels (or classified images) each class has.
        """
        each = with_progress(parallel_map(self._count, self.names), len(self), "Checking")
        counts = sum(each, np.zeros(len(self.label_set.names), np.int64))
        self._report_absent(counts)
        return counts

    def _count(self, name: str) -> np.ndarray:
        classes = len(self.label_set.names)
        labels = np.ravel(self.read(name).labels)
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
        if not counts.all():
            absent = textwrap.shorten(", ".join(names[counts == 0]), 500)
            log.warning("In %d frames, no label has these classes: %s", len(self), absent)
