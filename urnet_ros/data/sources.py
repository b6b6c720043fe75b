"""Open whatever a user names as a recording."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from urnet_ros.camera.frame import Frame
from urnet_ros.data.bags.metadata import is_bag
from urnet_ros.data.dataset import Dataset
from urnet_ros.data.file_matching import find_folder, input_images
from urnet_ros.data.folder_recording import open_folder
from urnet_ros.data.layouts import open_dataset
from urnet_ros.data.recording import Loader, ReadOptions, Recording
from urnet_ros.labels.label_set import UNLABELLED


def open_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    """Open a bag or a folder of images; `.frames()` then streams aligned pairs."""
    options = options or ReadOptions()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if is_bag(path):
        from urnet_ros.data.bags.bag_recording import BagRecording
        from urnet_ros.data.bags.reader import Bag  # only bags need the `bags` extra

        return BagRecording(Bag(path), options)
    if not path.is_dir():
        raise ValueError(
            f"{path} is not a bag (.mcap, .db3, .bag) or a folder; an image needs its depth image"
        )
    return open_folder(path, options)


def open_source(path: Path, split: str, options: ReadOptions) -> Recording:
    """As `open_recording`, but a folder with labels is opened as a data set."""
    has_images = path.is_dir() and (
        options.color or find_folder(path, "color") or _has_depth_files(path)
    )
    if is_bag(path) or (has_images and not find_folder(path, "labels")):
        return open_recording(path, options)
    if options.depth_scale or options.ignore_id != UNLABELLED or options.truth_classes:
        raise ValueError(
            "a data set has its own classes.txt, and its scale and ignore id in dataset.yaml"
        )
    return DatasetRecording(path, open_dataset(path, split), options)


def _has_depth_files(folder: Path) -> bool:
    return any("depth" in file.name.lower() for file in input_images(folder))


class DatasetRecording(Recording):
    """A labelled data set's samples, in order, with their truth."""

    has_truth = True

    def __init__(self, path: Path, dataset: Dataset, options: ReadOptions) -> None:
        super().__init__(path, options)
        if dataset.task not in ("semantic", "saliency"):
            raise ValueError(f"{path} is a {dataset.task} data set; expected labels for each pixel")
        self.dataset, self.expected, self.metric = dataset, len(dataset), dataset.metric
        self.truth_classes = dataset.label_set.names
        self.check_first_frame(self.loaders())

    def loaders(self) -> Iterator[Loader]:
        return (partial(self._load, index) for index in range(self.expected))

    def _load(self, index: int) -> Frame:
        stamp = self.synthetic_stamp(index)
        return replace(self.dataset.frame(index), stamp=stamp, recorded=stamp)
