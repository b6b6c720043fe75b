"""The frames that are taught on: a recording's, and the marked ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.data.marks.masks import ImageFinder, MarkPainter, image_key, in_pixels
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.data.recording import Recording
from urnet_ros.stream.orientation import rotated
from urnet_ros.utils.parallel import with_progress

_MAX_MARKED = 500
_MAX_PIXELS = 960 * 540  # Frames are held in memory, and no network reads more.
_SAME_IMAGE = 6  # mean difference of 255, for one image that was compressed again


@dataclass(frozen=True)
class TeachFrames:
    """All are upright. A marked frame, given with its labels, has depth if it is among `frames`."""

    frames: list[Frame]
    marked: list[tuple[Frame, np.ndarray]]


def file_stem(frame: Frame) -> str:
    """The name under which a frame is written, to be marked."""
    return frame.name.replace("/", "_")


def read_frames(
    recording: Recording,
    most: int,
    rotation: int,
    marks: Sequence[MarkedImage],
    marks_path: Path | None,
    paint: MarkPainter,
) -> TeachFrames:
    """Read frames spread evenly over the recording. Marks that do not fit are refused first."""
    if len(marks) > _MAX_MARKED:
        raise ValueError(
            f"{marks_path} has {len(marks)} images; teaching takes {_MAX_MARKED} at most. "
            "With so many, use `urnet train finetune`"
        )
    images = _marked_images(recording, marks, marks_path) if marks_path else []
    frames = [_reduced(frame, rotation) for frame in recording.spread(most)]
    marked = []
    for image, rgb in with_progress(zip(marks, images, strict=True), len(marks), "Reading marks"):
        frame = _reduced(Frame(rgb, np.zeros(rgb.shape[:2], np.uint16), name=image.name), 0)
        labels = paint(replace(image, size=image.size or rgb.shape[1::-1]), frame.rgb)
        marked.append((_recorded(_reduced(frame, rotation), frames), rotated(labels, rotation)))
    return TeachFrames(frames, marked)


def _marked_images(
    recording: Recording, marks: Sequence[MarkedImage], path: Path
) -> list[np.ndarray]:
    """Each image from the marks' own folders, or else from the recording."""
    finder = ImageFinder(
        path, path.parent / "images", path.parent.parent / "images", recording.path
    )
    images = [finder.read(image) for image in marks]
    missing = {image_key(x.name) for x, rgb in zip(marks, images, strict=True) if rgb is None}
    recorded = (
        {key: x.rgb for x in recording.frames() for key in _keys(x) & missing} if missing else {}
    )
    found = []
    for image, own in zip(marks, images, strict=True):
        if (rgb := recorded.get(image_key(image.name)) if own is None else own) is None:
            raise ValueError(
                f"{image.source} marks {image.name}, which is neither beside it "
                f"nor in {recording.path}"
            )
        in_pixels(image, rgb.shape)
        found.append(rgb)
    return found


def _keys(frame: Frame) -> set[str]:
    return {image_key(frame.name), image_key(file_stem(frame))}


def _recorded(marked: Frame, frames: Sequence[Frame]) -> Frame:
    """The recording's own frame of a marked image, with its depth, if that is among those read."""
    key = image_key(marked.name)
    for frame in (x for x in frames if x.rgb.shape == marked.rgb.shape and key in _keys(x)):
        if cv2.absdiff(frame.rgb, marked.rgb).mean() < _SAME_IMAGE:
            return frame
    return marked


def _reduced(frame: Frame, rotation: int) -> Frame:
    scale = min(1.0, math.sqrt(_MAX_PIXELS / frame.depth.size))
    size = [int(side * scale) for side in frame.rgb.shape[1::-1]]
    rgb = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return Frame(rotated(rgb, rotation), rotated(depth, rotation), name=frame.name)
