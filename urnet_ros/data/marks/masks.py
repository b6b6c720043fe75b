"""From marks to label images: finds each one's image, and fills its shapes."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import cv2
import numpy as np

from urnet_ros.camera.codecs import decode_file
from urnet_ros.camera.decode import file_to_rgb
from urnet_ros.data.file_matching import frame_key
from urnet_ros.data.file_names import KINDS
from urnet_ros.data.images import IMAGE_SUFFIXES, read_color
from urnet_ros.data.marks import visible_files
from urnet_ros.data.marks.shapes import Mark, MarkedImage, image_beside
from urnet_ros.labels.label_set import UNLABELLED, name_key
from urnet_ros.runtime.gpu import has_usable_gpu
from urnet_ros.utils.errors import error_prefix

if TYPE_CHECKING:
    from urnet_ros.nets.sam import Sam

_NOT_COLOR = {*KINDS["depth"], *KINDS["labels"]} - {"annotations"}
_LINE_WIDTH = 0.01  # of the image's longer side
_SUBPIXEL_BITS = 4
_PROMPTS = ("box", "points")  # the kinds of mark that SAM turns into masks


def class_names(images: Iterable[MarkedImage]) -> list[str]:
    """The marked classes, each as it is first spelt."""
    names: dict[str, str] = {}
    for mark in (mark for image in images for mark in image.marks):
        names.setdefault(name_key(mark.label), mark.label)
    return list(names.values())


def needs_sam(image: MarkedImage) -> bool:
    return any(mark.kind in _PROMPTS for mark in image.marks)


def image_key(name: str) -> str:
    """What an image's names share, whichever folder and system a tool saw it in."""
    return frame_key(PureWindowsPath(name).name.partition("_jpg.rf.")[0].partition("_png.rf.")[0])


class ImageFinder:
    """Looks for the images of marks in each of some folders in turn."""

    def __init__(self, *folders: Path) -> None:
        self._folders = [folder for folder in folders if folder.is_dir()]
        self._index = cache(_color_images)

    def find(self, image: MarkedImage) -> Path | None:
        """Where the marks say that it is, or else as `search` finds it."""
        named = image.source.parent / image.name.replace("\\", "/")
        if named.suffix.lower() in IMAGE_SUFFIXES and named.is_file():
            return named
        return image_beside(image.source, _stem(image.name)) or self.search(image)

    def search(self, image: MarkedImage) -> Path | None:
        """By name. Of several, that of the very same name or the same subfolder counts."""
        subfolder = PureWindowsPath(image.name).parent.name or image.source.parent.name
        for folder in self._folders:
            found = self._index(folder).get(image_key(image.name), [])
            found = [x for x in found if x.stem == _stem(image.name)] or found
            found = [x for x in found if x.parent.name == subfolder] or found
            if len(found) > 1:
                raise ValueError(f"{image.source}: {image.name} may be {found[0]} or {found[1]}")
            if found:
                return found[0]
        return None

    def read(self, image: MarkedImage) -> np.ndarray | None:
        """The image as RGB, if it is in a folder or in the marks' own file."""
        if image.content:
            with error_prefix(f"{image.source}: imageData"):
                content = np.frombuffer(base64.b64decode(image.content), np.uint8)
                return file_to_rgb(decode_file(content, upright=True))
        return read_color(path) if (path := self.find(image)) else None


def _stem(name: str) -> str:
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def _color_images(folder: Path) -> dict[str, list[Path]]:
    index = defaultdict(list)
    for file in visible_files(folder):
        folders = set(map(str.casefold, file.relative_to(folder).parts[:-1]))
        words = set(re.split(r"[^a-z]+", file.stem.casefold()))
        is_color = not ((folders | words) & _NOT_COLOR or "depth" in file.name.casefold())
        if is_color and file.suffix.lower() in IMAGE_SUFFIXES:
            index[image_key(file.name)].append(file)
    return index


def in_pixels(image: MarkedImage, shape: Sequence[int]) -> list[np.ndarray]:
    """Each mark's points in an image of this shape, which has to be one that they fit."""
    size = np.array(shape[1::-1])
    scale = size / image.size if image.size else np.ones(2)
    if image.size != (1, 1) and abs(scale[0] / scale[1] - 1) > 0.02:
        sizes = ["{}x{}".format(*x) for x in (image.size or size, size)]
        raise ValueError(
            f"{image.source}: it marks an image of {sizes[0]}, but {image.name} is {sizes[1]}"
        )
    points = [mark.points * scale for mark in image.marks]
    for mark, own in zip(image.marks, points, strict=True):
        if (own.max(0) < 0).any() or (own.min(0) > size).any():
            raise ValueError(
                f"{image.source}: a {mark.kind} of '{mark.label}' lies outside {image.name}"
            )
    return points


class MarkPainter:
    """Draws marks as class ids. SAM is loaded once a box or a point needs it."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._ids = {name_key(name): id_ for id_, name in enumerate(classes)}

    def has_marks(self, image: MarkedImage) -> bool:
        return any(name_key(mark.label) in self._ids for mark in image.marks)

    def __call__(self, image: MarkedImage, rgb: np.ndarray) -> np.ndarray:
        """255 where nothing of these classes is marked. Of two marks, the smaller lies on top."""
        placed = zip(image.marks, in_pixels(image, rgb.shape), strict=True)
        wanted = [(mark, points) for mark, points in placed if name_key(mark.label) in self._ids]
        prompts = [(x.kind == "box", points) for x, points in wanted if x.kind in _PROMPTS]
        from_sam = self._sam.masks(rgb, prompts) if prompts else iter(())
        labels = np.full(rgb.shape[:2], UNLABELLED, np.uint8)
        areas = np.full(rgb.shape[:2], np.inf, np.float32)
        for mark, points in wanted:
            mask = next(from_sam) if mark.kind in _PROMPTS else _filled(mark, points, labels.shape)
            area = np.count_nonzero(mask)
            on_top = mask & (areas >= area)
            labels[on_top], areas[on_top] = self._ids[name_key(mark.label)], area
        return labels

    @cached_property
    def _sam(self) -> "Sam":
        from urnet_ros.nets.sam import Sam

        return Sam("cuda" if has_usable_gpu() else "cpu")


def _filled(mark: Mark, points: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    canvas = np.zeros(shape, np.uint8)
    # Tools count from a pixel's corner, and OpenCV from its centre.
    outline = [np.rint((points - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)]
    if mark.mask:
        mask = mark.mask().astype(np.uint8)
        scale = (points[1] - points[0]) / mask.shape[::-1]
        to_image = np.column_stack([np.diag(scale), points[0] + (scale - 1) / 2])
        cv2.warpAffine(mask, to_image, shape[::-1], canvas, cv2.INTER_NEAREST)
    elif mark.kind == "line":
        width = max(1, round(_LINE_WIDTH * max(shape)))
        cv2.polylines(canvas, outline, False, (1,), width, shift=_SUBPIXEL_BITS)
    else:
        cv2.fillPoly(canvas, outline, (1,), shift=_SUBPIXEL_BITS)
    return canvas > 0
