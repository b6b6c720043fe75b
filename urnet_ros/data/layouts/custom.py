"""A user's own data: folders of colour, depth and label images, with a class list."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from urnet_ros.data.dataset import Dataset
from urnet_ros.data.file_matching import find, find_folder, find_setting, match_files, require
from urnet_ros.data.file_names import CLASS_LISTS, COLOR_LISTS, KINDS, SPLITS
from urnet_ros.data.folder_setup import DatasetYaml, read_setup
from urnet_ros.data.images import read_depth
from urnet_ros.data.label_images import read_labels
from urnet_ros.data.layouts.common import WHOLE, FrameFiles, LabelIds, read_relative_depth
from urnet_ros.data.layouts.lists import read_classes, read_colors, read_split

log = logging.getLogger(__name__)


def splits(root: Path) -> list[str]:
    found = [split for split in SPLITS if split_file(root, split) or _split_folders(root, split)]
    return found or ([WHOLE] if find_folder(root, "color") else [])


def load(root: Path, split: str) -> Dataset:
    files = frames(root, split)
    ignored = DatasetYaml.of(root).ignore_id
    if ignored is None and find(root, "label40"):  # NYUv2's folder name implies its ignore id
        ignored = [0]
    color_list = find_setting(root, *COLOR_LISTS)
    class_list = find_setting(root, *CLASS_LISTS) or color_list or require(root, CLASS_LISTS[0])
    label_set, ids = read_classes(class_list, ignored)
    colors = read_colors(color_list, class_list, ignored) if color_list else None
    is_plain_pair = set(ids.classes) == {0, 1} and ignored is None and not colors
    if is_plain_pair and _are_black_and_white(x[2] for x in files.values()):
        ids = LabelIds({0: 0, 255: 1}, ())
    log.info("In %s, %s", root, ids.description)
    if split == "train":
        _warn_of_overlap(root, files)
    own_folder = find(root, *SPLITS.get(split, ()))
    setup = read_setup(own_folder if own_folder and own_folder.is_dir() else root)
    read_truth = partial(ids.read, reader=partial(read_labels, colors=colors))
    read = FrameFiles(files, read_depth if setup.metric else read_relative_depth, read_truth)
    return Dataset(label_set, list(files), read, setup.metric, setup=setup)


def frames(root: Path, split: str) -> dict[str, tuple[Path, ...]]:
    """The colour, depth and label file of each frame of a split."""
    if folders := _split_folders(root, split):
        return match_files(*folders)
    folders = _image_folders(root)
    listed = split_file(root, split)
    return read_split(listed, folders) if listed else match_files(*folders)


def _are_black_and_white(masks: Iterable[Path]) -> bool:
    """Whether white is the second of two classes: if it were ignored, one class would be left."""
    has_white = False
    for labels in map(read_labels, masks):
        if not np.isin(labels, (0, 255)).all():
            return False
        has_white |= bool(labels.any())
    return has_white


def _image_folders(parent: Path) -> list[Path]:
    return [require(parent, *names) for names in KINDS.values()]


def split_file(root: Path, split: str) -> Path | None:
    return find(root, *(f"{name}.txt" for name in SPLITS.get(split, ())))


def _split_folders(root: Path, split: str) -> list[Path]:
    """A split's own folders, as train/rgb or as rgb/train."""
    names = SPLITS.get(split, ())
    if (parent := find(root, *names)) and find_folder(parent, "color"):
        return _image_folders(parent)
    if (colors := find_folder(root, "color")) and find(colors, *names):
        return [require(folder, *names) for folder in _image_folders(root)]
    return []


def _warn_of_overlap(root: Path, training: dict[str, tuple[Path, ...]]) -> None:
    for listed in filter(None, (split_file(root, "val"), split_file(root, "test"))):
        if both := set(training.values()) & set(read_split(listed, _image_folders(root)).values()):
            log.warning("%s has %d training frames: its score will be too high", listed, len(both))
