"""Images without labels, as a data set."""

from pathlib import Path

import numpy as np

from urnet_ros.data.dataset import Dataset, Sample, own_data
from urnet_ros.data.images import list_images, read_color
from urnet_ros.labels.label_set import UNLABELLED, LabelSet


def unlabelled(name: str, rgb: np.ndarray, depth: np.ndarray | None = None) -> Sample:
    """A sample for a teacher to label; one without depth gets the teacher's estimate."""
    size = rgb.shape[:2]
    depth = np.zeros(size, np.uint16) if depth is None else depth
    return Sample(name, rgb, depth, np.broadcast_to(np.uint8(UNLABELLED), size))


def open_photos(folder: Path, label_set: LabelSet) -> Dataset:
    """Every colour image in a folder and those below it."""
    folders = sorted([folder, *(path for path in folder.rglob("*") if path.is_dir())])
    names = [str(path.relative_to(folder)) for each in folders for path in list_images(each)]
    if not names:
        raise ValueError(f"{folder} holds no images")
    return Dataset(
        label_set,
        names,
        lambda name: unlabelled(name, read_color(folder / name)),
        task="unlabelled",
        sources=own_data(folder),
    )
