"""Data sets as they lie on disk."""

from pathlib import Path

import numpy as np

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.images import read_color, read_depth, read_labels
from urnet_ros.frames.labels import LabelSet


def open_dataset(path: Path, split: str) -> Dataset:
    """Open the `train` or `val` split of a folder."""

    def read(name: str) -> Sample:
        labels = read_labels(path / "label40" / f"{name}.png") - np.uint8(1)
        depth = read_depth(path / "depth" / f"{name}.png")
        return Sample(name, read_color(path / "rgb" / f"{name}.jpg"), depth, labels)

    classes = (path / "classes.txt").read_text().splitlines()
    return Dataset(LabelSet.from_names(classes), (path / f"{split}.txt").read_text().split(), read)
