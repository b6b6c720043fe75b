"""ImageNet with estimated depth: `<class>/<name>.JPEG` pairs with `<class>/<name>_depth.jpg`."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.file_matching import find, require
from urnet_ros.data.images import list_images
from urnet_ros.data.layouts.common import relative, resized_like
from urnet_ros.labels.label_set import LabelSet

DEPTH = "Depth_ImageNet"
_DRAFT_SIZE = (512, 512)  # Larger JPEGs are decoded at a half or less: several times faster.


def splits(root: Path) -> list[str]:
    """`root` holds ImageNet and Depth_ImageNet, or is the first with the second in or beside it."""
    if not (find(root, DEPTH) or (find(root, "train") and (root.parent / DEPTH).is_dir())):
        return []
    return [split for split in ("train", "val") if find(_colors(root), split)]


def load(root: Path, split: str) -> Dataset:
    colors = require(_colors(root), split)
    depths = require(find(root, DEPTH) or root.parent / DEPTH, split)
    classes = _classes(require(_colors(root), "train"))
    ids = {name: number for number, name in enumerate(classes)}
    if loose := list_images(colors):
        raise ValueError(f"{loose[0]} is in no class's folder; expected {colors}/<class>/<image>")
    if unknown := set(_classes(colors)) - ids.keys():
        raise ValueError(f"{colors / min(unknown)} is not one of the training set's classes")
    names = [
        f"{name}/{path.name}" for name in _classes(colors) for path in list_images(colors / name)
    ]
    read = partial(_read, colors, depths, ids)
    return Dataset(LabelSet.from_names(classes), names, read, metric=False, task="classification")


def _colors(root: Path) -> Path:
    return find(root, "ImageNet") or root


def _classes(folder: Path) -> list[str]:
    return sorted(x.name for x in os.scandir(folder) if x.is_dir() and not x.name.startswith("."))


def _read(colors: Path, depths: Path, ids: dict[str, int], name: str) -> Sample:
    rgb = _decode(colors / name, "RGB")
    depth = _decode(depths / f"{os.path.splitext(name)[0]}_depth.jpg", "L")
    return Sample(name, rgb, relative(resized_like(depth, rgb)), ids[name.partition("/")[0]])


def _decode(path: Path, mode: str) -> np.ndarray:
    try:
        with Image.open(path) as image:
            image.draft(mode, _DRAFT_SIZE)
            return np.array(image.convert(mode))
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path}: {error}") from None
