"""Images without labels, as a data set."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from urnet_ros.data.dataset import Dataset, Sample, own_data
from urnet_ros.data.file_matching import find_folder
from urnet_ros.data.folder_recording import open_folder
from urnet_ros.data.images import list_images, read_color
from urnet_ros.data.recording import Loader, ReadOptions
from urnet_ros.labels.label_set import UNLABELLED, LabelSet


def unlabelled(name: str, rgb: np.ndarray, depth: np.ndarray | None = None) -> Sample:
    """A sample for a teacher to label; one without depth gets the teacher's estimate."""
    size = rgb.shape[:2]
    depth = np.zeros(size, np.uint16) if depth is None else depth
    return Sample(name, rgb, depth, np.broadcast_to(np.uint8(UNLABELLED), size))


def open_photos(folder: Path, label_set: LabelSet) -> Dataset:
    """Every image in a folder and those below it. One with color/ and depth/ is a recording."""
    readers = {str(path.relative_to(folder)): read for path, read in _readers(folder)}
    if not readers:
        raise ValueError(f"{folder} holds no images")
    return Dataset(
        label_set,
        list(readers),
        lambda name: readers[name](name),
        task="unlabelled",
        sources=own_data(folder),
    )


def _readers(root: Path) -> Iterator[tuple[Path, Callable[[str], Sample]]]:
    for parent, children, _ in os.walk(root, followlinks=True):
        folder = Path(parent)
        children.sort()
        if find_folder(folder, "color") and find_folder(folder, "depth"):
            children.clear()
            recording = open_folder(folder, ReadOptions())
            for pair, load in zip(recording.pairs, recording.loaders(), strict=True):
                yield pair.color, partial(_read_frame, load)
        else:
            yield from ((path, partial(_read_photo, path)) for path in list_images(folder))


def _read_frame(load: Loader, name: str) -> Sample:
    frame = load()
    return unlabelled(name, frame.rgb, frame.depth)


def _read_photo(path: Path, name: str) -> Sample:
    return unlabelled(name, read_color(path))
