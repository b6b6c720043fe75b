"""The frames that are taught on: a recording's, and the marked ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.data.file_matching import find
from urnet_ros.data.marks.masks import ImageFinder, MarkPainter, image_key, in_pixels
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.data.recording import Recording
from urnet_ros.stream.orientation import rotated
from urnet_ros.utils.parallel import with_progress

_MARK_FOLDERS = ("labels", "annotations")  # as in YOLO's and COCO's exports
_MAX_MARKED = 500
_MAX_PIXELS = 960 * 540  # Frames are held in memory, and no network reads more.
_SAME_IMAGE = 6  # mean difference of 255, for one image that was compressed again


@dataclass(frozen=True)
class TeachFrames:
    """All are upright. Marked images that are not among the `recorded` follow them."""

    frames: list[Frame]
    recorded: range
    marked: list[tuple[int, np.ndarray]]  # a frame's index, and its labels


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
    recorded, marked = range(len(frames)), []
    for image, rgb in with_progress(zip(marks, images, strict=True), len(marks), "Reading marks"):
        frame = _reduced(Frame(rgb, np.zeros(rgb.shape[:2], np.uint16), name=image.name), 0)
        labels = paint(replace(image, size=image.size or rgb.shape[1::-1]), frame.rgb)
        upright = Frame(
            rotated(frame.rgb, rotation), rotated(frame.depth, rotation), name=frame.name
        )
        index = next((i for i in recorded if _is_same(upright, frames[i])), len(frames))
        if index not in recorded:
            frames.append(upright)
        marked.append((index, rotated(labels, rotation)))
    if len(recorded) < recording.expected:
        frames[len(recorded) :] = _with_depth(frames[len(recorded) :], recording, rotation)
    return TeachFrames(frames, recorded, marked)


def _with_depth(marked: list[Frame], recording: Recording, rotation: int) -> list[Frame]:
    """Replace each marked image by the recording's own frame, if it has that one."""
    keys = {image_key(x.name) for x in marked}
    named = [_reduced(x, rotation) for x in recording.frames() if _keys(x) & keys] if keys else []
    return [next((x for x in named if _is_same(image, x)), image) for image in marked]


def _marked_images(
    recording: Recording, marks: Sequence[MarkedImage], path: Path
) -> list[np.ndarray]:
    """Each image from the marks' own folders, or else from the recording."""
    finder = ImageFinder(path, *_exported_images(path), recording.path)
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


def _exported_images(marks: Path) -> list[Path]:
    """The images/ of the export that holds the marks. Another may use the same names."""
    marks = marks.resolve()
    roots = [marks.parent] if marks.is_file() else []
    roots += [x.parent for x in [marks, *marks.parents][:3] if x.name.casefold() in _MARK_FOLDERS]
    return [images for root in roots if (images := find(root, "images"))]


def _keys(frame: Frame) -> set[str]:
    return {image_key(frame.name), image_key(file_stem(frame))}


def _is_same(marked: Frame, recorded: Frame) -> bool:
    return (
        marked.rgb.shape == recorded.rgb.shape
        and image_key(marked.name) in _keys(recorded)
        and float(cv2.absdiff(marked.rgb, recorded.rgb).mean()) < _SAME_IMAGE
    )


def _reduced(frame: Frame, rotation: int) -> Frame:
    scale = min(1.0, math.sqrt(_MAX_PIXELS / frame.depth.size))
    size = [int(side * scale) for side in frame.rgb.shape[1::-1]]
    rgb = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return Frame(rotated(rgb, rotation), rotated(depth, rotation), name=frame.name)
