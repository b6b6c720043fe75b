"""Colour and depth images on disk. Every error names its file."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from urnet_ros.camera.codecs import check_size, decode_file
from urnet_ros.camera.decode import file_to_rgb
from urnet_ros.utils.errors import error_prefix

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm", ".pfm", ".npy"}
)
# Formats of cameras and renderers that are not read.
_UNREAD_FORMATS = {
    ".exr": "OpenEXR",
    ".hdr": "Radiance HDR",
    ".heic": "HEIC",
    ".dng": "DNG",
    ".npz": "a NumPy archive",
    ".h5": "HDF5",
    ".hdf5": "HDF5",
    ".mat": "MATLAB",
    ".raw": "raw pixels without a header",
    ".bin": "raw pixels without a header",
    ".dpt": "Sintel's depth format",
}
_ORIENTATION = 0x0112  # EXIF's tag; from 5 on, its values swap width and height


def refuse_unread_format(path: Path) -> None:
    """Name the format of an image that cannot be read, and what to convert it to."""
    if format_ := _UNREAD_FORMATS.get(path.suffix.lower()):
        raise ValueError(
            f"{path}: it is {format_}, which is not read. Convert colour to PNG or JPEG, and depth "
            "to 16-bit PNG in millimetres, or to float TIFF or .npy in metres"
        )


def read_image(path: Path) -> np.ndarray:
    """Read an image at full bit depth, colour in BGR order, turned as its EXIF tag says."""
    refuse_unread_format(Path(path))
    with error_prefix(path):
        if Path(path).suffix.lower() != ".npy":
            return decode_file(np.fromfile(path, np.uint8), upright=True)
        mapped = np.lib.format.open_memmap(path, mode="r")
        pixels = mapped if mapped.ndim == 2 else mapped.squeeze()
        if pixels.ndim != 2:
            raise ValueError(f"the array has shape {mapped.shape}; expected HxW")
        check_size(pixels.shape[1], pixels.shape[0])
        return np.array(pixels, pixels.dtype.newbyteorder("="), order="C")


def read_color(path: Path) -> np.ndarray:
    """Read uint8 HxWx3 in RGB order."""
    image = read_image(path)
    with error_prefix(path):
        return file_to_rgb(image)


def read_depth(path: Path) -> np.ndarray:
    """Read HxW depth; `check` settles its unit. Wider integers become uint16 if they fit."""
    depth = read_image(path)
    if depth.ndim != 2:
        raise ValueError(
            f"{path}: depth is {depth.dtype} of shape {depth.shape}; expected one channel of "
            "16-bit millimetres or float metres. A picture of depth has no unit. "
            "Are colour and depth swapped?"
        )
    is_other_integer = depth.dtype.kind in "iu" and depth.itemsize > 1 and depth.dtype != np.uint16
    if is_other_integer and depth.max() <= np.iinfo(np.uint16).max:
        return depth.clip(min=0).astype(np.uint16)
    return depth


def check_turned_alike(color: Path, rgb: np.ndarray, other: np.ndarray) -> None:
    """Name the EXIF tag if it is why colour stands upright and its partner lies on its side."""
    if (rgb.shape[0] > rgb.shape[1]) == (other.shape[0] > other.shape[1]) or color.suffix == ".npy":
        return
    with Image.open(color) as image:
        orientation = image.getexif().get(_ORIENTATION, 1)
    if orientation >= 5:
        raise ValueError(
            f"{color}: its EXIF orientation {orientation} turns it to {rgb.shape[1]}x{rgb.shape[0]}"
            f", but its depth or labels are {other.shape[1]}x{other.shape[0]}. Turn those too, "
            "or remove the tag: exiftool -Orientation= FILE"
        )


def encode_image(image: np.ndarray, suffix: str = ".png") -> bytes:
    """Give the bytes of an image file, from one channel or RGB."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    """Write one channel or RGB in the format of the path's suffix; a failure is an OSError."""
    path.write_bytes(encode_image(image, path.suffix))


def list_images(folder: Path) -> list[Path]:
    """List a folder's images by number, without hidden files (as of macOS)."""
    visible = (x for x in folder.iterdir() if not x.name.startswith("."))
    return sorted((x for x in visible if x.suffix.lower() in IMAGE_SUFFIXES), key=natural_key)


def natural_key(path: Path) -> list[str | int]:
    """Sort `9.png` before `10.png`."""
    return [int(x) if i % 2 else x for i, x in enumerate(re.split(r"(\d+)", path.name))]
