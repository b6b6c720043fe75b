"""Colour, depth and label images on disk. Every error names its file."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from urnet_ros.camera.codecs import check_size, decode_file
from urnet_ros.camera.decode import file_to_rgb
from urnet_ros.utils.errors import error_prefix

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm", ".npy"}
)


def read_image(path: Path) -> np.ndarray:
    """Read an image as stored: full bit depth, colour in BGR(A) order."""
    with error_prefix(path):
        if Path(path).suffix.lower() != ".npy":
            return decode_file(np.fromfile(path, np.uint8))
        mapped = np.lib.format.open_memmap(path, mode="r")
        if mapped.ndim != 2 and mapped.shape[2:] != (1,):
            raise ValueError(f"the array has shape {mapped.shape}; expected HxW")
        check_size(mapped.shape[1], mapped.shape[0])
        return np.array(mapped).reshape(mapped.shape[:2])


def read_color(path: Path) -> np.ndarray:
    """Read uint8 HxWx3 in RGB order."""
    image = read_image(path)
    with error_prefix(path):
        return file_to_rgb(image)


def read_depth(path: Path) -> np.ndarray:
    """Read HxW depth as stored; `check` settles its unit."""
    depth = read_image(path)
    if depth.ndim != 2:
        raise ValueError(
            f"{path}: depth is {depth.dtype} of shape {depth.shape}; expected one channel of "
            "16-bit millimetres or float metres. A picture of depth has no unit"
        )
    return depth


def read_labels(path: Path) -> np.ndarray:
    """Read HxW class ids; a palette image gives its indices, and grey saved as colour its grey."""
    if Path(path).suffix.lower() in (".jpg", ".jpeg"):
        raise ValueError(f"{path}: JPEG changes class ids; expected PNG")
    labels = read_image(path)
    if labels.ndim == 3:
        with Image.open(path) as image:
            if image.mode == "P":  # OpenCV has replaced the indices with their colours
                labels = np.array(image)
            elif (labels[..., :3] == labels[..., :1]).all():
                labels = labels[..., 0].copy()
    if labels.ndim != 2 or labels.dtype.kind not in "ui":
        found = f"{labels.dtype} of shape {labels.shape}"
        raise ValueError(f"{path}: the labels are {found}; expected one channel of class ids")
    return labels


def encode_image(image: np.ndarray, suffix: str = ".png") -> bytes:
    """Give the bytes of an image file, from one channel or RGB."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    """Write one channel or RGB in the format of the path's suffix; a failure is an OSError."""
    path.write_bytes(encode_image(image, path.suffix))


def list_images(folder: Path) -> list[Path]:
    """List a folder's images by number, without hidden files such as the `._` copies of macOS."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((x for x in visible if x.suffix.lower() in IMAGE_SUFFIXES), key=natural_key)


def natural_key(path: Path) -> list[str | int]:
    """Sort `9.png` before `10.png`."""
    return [int(x) if i % 2 else x for i, x in enumerate(re.split(r"(\d+)", path.name))]
