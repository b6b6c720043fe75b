"""Label images on disk: class ids, a palette, black and white, or a colour for each class."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from urnet_ros.data.file_names import COLOR_LISTS
from urnet_ros.data.images import read_image

Color = tuple[int, ...]  # red, green and blue


def read_labels(path: Path, colors: Mapping[Color, int] | None = None) -> np.ndarray:
    """Read HxW class ids, or booleans from a 1-bit image.

    Colours are looked up in `colors`. Failing that, a palette image gives its indices, and grey
    saved as colour its grey.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".jpg", ".jpeg"):
        raise ValueError(f"{path}: JPEG changes class ids; expected PNG")
    labels = read_image(path)
    if labels.dtype == np.uint8 and suffix != ".npy":
        with Image.open(path) as image:
            if labels.ndim == 3 and colors and (ids := _by_color(labels, colors)).min() >= 0:
                return ids
            if image.mode in ("1", "P"):  # OpenCV has replaced the values with their colours
                labels = np.array(ImageOps.exif_transpose(image))
    if labels.ndim == 3:
        is_odd = (labels != labels[..., :1]).any(axis=2)
        if is_odd.any():
            if colors and labels.dtype == np.uint8:
                is_odd = _by_color(labels, colors) < 0
            red_first = ",".join(map(str, labels[is_odd][0][::-1]))
            raise ValueError(
                f"{path}: no class has its colour {red_first}; expected one channel of class ids, "
                f"or a {COLOR_LISTS[0]} with a line such as 'floor:{red_first}' for each colour"
            )
        labels = labels[..., 0].copy()
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int32)
    if labels.dtype.kind not in "uib":
        raise ValueError(f"{path}: the labels are {labels.dtype}; expected whole class ids")
    return labels


def _by_color(bgr: np.ndarray, colors: Mapping[Color, int]) -> np.ndarray:
    """Give each pixel's id, and -1 for a colour that has none."""
    known, ids = zip(*sorted(colors.items()), strict=True)
    places = np.array([1 << 16, 1 << 8, 1], np.int32)
    keys, packed = np.array(known) @ places, bgr @ places[::-1]
    at = np.searchsorted(keys, packed).clip(max=len(keys) - 1)
    return np.where(keys[at] == packed, np.array(ids, np.int32)[at], -1)
