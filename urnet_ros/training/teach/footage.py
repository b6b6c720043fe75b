"""The frames that are taught on: a recording's, and the marked ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.data.marks.masks import ImageFinder, image_key, in_pixels
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.data.recording import Recording

MAX_MARKED = 500
_MAX_PIXELS = 960 * 540  # Frames are held in memory, and no network reads more.
_SAME_IMAGE = 6  # mean difference of 255, for one image that was compressed again


@dataclass(frozen=True)
class Footage:
    """A marked frame that is not among `frames` has no depth."""

    frames: list[Frame]
    marked: list[tuple[Frame, MarkedImage]]


def read_footage(
    recording: Recording, most: int, marks: Sequence[MarkedImage], marks_path: Path | None
) -> Footage:
    """Read frames spread evenly over the recording. Marks that do not fit are refused first."""
    if len(marks) > MAX_MARKED:
        raise ValueError(
            f"{marks_path} has {len(marks)} images; teaching takes {MAX_MARKED} at most. "
            "With so many, use `urnet train finetune`"
        )
    beside = [marks_path, marks_path.parent] if marks_path else []
    finder = ImageFinder(*beside[:1], recording.path, *(x.parent / "images" for x in beside))
    images = [finder.read(image) for image in marks]
    if missing := {image_key(x.name) for x, rgb in zip(marks, images, strict=True) if rgb is None}:
        named = {key: x.rgb for x in recording.frames() if (key := image_key(x.name)) in missing}
        images = [
            named.get(image_key(x.name)) if rgb is None else rgb
            for x, rgb in zip(marks, images, strict=True)
        ]
    checked = [_checked(image, rgb, recording) for image, rgb in zip(marks, images, strict=True)]
    frames = list(map(_reduced, recording.frames(math.ceil(recording.expected / most))))
    return Footage(frames, [(_recorded(frame, frames), image) for frame, image in checked])


def _checked(
    image: MarkedImage, rgb: np.ndarray | None, recording: Recording
) -> tuple[Frame, MarkedImage]:
    if rgb is None:
        raise ValueError(
            f"{image.source} marks {image.name}, which is neither beside it nor in {recording.path}"
        )
    in_pixels(image, rgb.shape)
    frame = Frame(rgb, np.zeros(rgb.shape[:2], np.uint16), name=image.name)
    return _reduced(frame), replace(image, size=image.size or rgb.shape[1::-1], content="")


def _recorded(marked: Frame, frames: Sequence[Frame]) -> Frame:
    """The recording's own frame of a marked image, with its depth, if that is among those read."""
    key = image_key(marked.name)
    for frame in (
        x for x in frames if x.rgb.shape == marked.rgb.shape and image_key(x.name) == key
    ):
        if cv2.absdiff(frame.rgb, marked.rgb).mean() < _SAME_IMAGE:
            return frame
    return marked


def _reduced(frame: Frame) -> Frame:
    scale = min(1.0, math.sqrt(_MAX_PIXELS / frame.depth.size))
    size = [round(side * scale) for side in frame.rgb.shape[1::-1]]
    rgb = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return Frame(rgb, depth, name=frame.name)
