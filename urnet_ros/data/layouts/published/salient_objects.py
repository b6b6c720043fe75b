"""Salient-object sets: RGB, depth and GT, alone or as TrainDataset and TestDataset/<benchmark>."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.file_matching import find, match_files, require
from urnet_ros.data.images import read_color, read_image
from urnet_ros.data.layouts.common import WHOLE, relative, resized_like
from urnet_ros.data.layouts.custom import CLASS_LISTS
from urnet_ros.labels.label_set import LabelSet

CLASSES = LabelSet(("background", "salient"), ((0, 0, 0), (255, 255, 255)))
_FOLDERS = ("RGB", "depth", "GT")


def splits(root: Path) -> list[str]:
    return list(_sets(root))


def load(root: Path, split: str) -> Dataset:
    files = match_files(*(require(_sets(root)[split], name) for name in _FOLDERS))
    return Dataset(CLASSES, list(files), partial(_read, files), metric=False, task="saliency")


def _sets(root: Path) -> dict[str, Path]:
    """Each benchmark is a split of its own name."""
    if all(find(root, name) for name in _FOLDERS):
        return {} if find(root, *CLASS_LISTS) else {WHOLE: root}
    train, test = find(root, "TrainDataset"), find(root, "TestDataset")
    benchmarks = {path.name: path for path in sorted(test.iterdir() if test else [])}
    return ({"train": train} if train else {}) | {
        name: path for name, path in benchmarks.items() if find(path, "GT")
    }


def _read(files: dict[str, tuple[Path, ...]], name: str) -> Sample:
    color, depth, truth = files[name]
    mask = _grey(truth)
    if 0 < mask.max() <= 128:
        raise ValueError(
            f"{truth}: its largest value is {mask.max()}; expected a salient object in white. "
            "If these are class ids, add a classes.txt"
        )
    # These sets mostly draw near as bright. Inverted, a model of them suits a live camera.
    distance = cv2.bitwise_not(resized_like(_grey(depth), mask))
    rgb = resized_like(read_color(color), mask)
    return Sample(name, rgb, relative(distance), (mask > 128).astype(np.uint8))


def _grey(path: Path) -> np.ndarray:
    image = read_image(path)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
