"""A labelled data set, whatever its layout on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from urnet_ros.frames.labels import LabelSet


@dataclass(frozen=True)
class Sample:
    """One frame. Labels are class ids with 255 for unlabelled; a classified image has an int."""

    name: str
    rgb: np.ndarray
    depth: np.ndarray
    labels: np.ndarray | int


@dataclass(frozen=True)
class Dataset:
    """Samples that are read when asked for. Depth is metric unless it has lost its unit."""

    label_set: LabelSet
    names: Sequence[str]
    read: Callable[[str], Sample]
    metric: bool = True
    task: str = "semantic"

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Sample:
        return self.read(self.names[index])

    def check(self) -> None:
        """Read every sample, so that a broken file is named before work starts."""
        for name in self.names:
            self.read(name)
