"""What a taught model has learnt: figures for each class, and a sheet of overlays."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw

from urnet_ros.camera.frame import Frame
from urnet_ros.evaluation.metrics import Confusion, histogram
from urnet_ros.labels.drawing import blend
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.training.teach.class_plan import ClassPlan
from urnet_ros.training.teach.labeller import Labeller
from urnet_ros.utils.parallel import with_progress

_PRESENT = 0.001  # the share of a frame from which a class counts as found in it
_POOR_IOU, _FEW_FRAMES = 30, 3
_TILE, _COLUMNS = (320, 240), 5
_HIGHLIGHT = (255, 0, 255)


@dataclass(frozen=True)
class ClassReview:
    """IoUs are percent."""

    name: str
    frames: int  # in which the labeller found it
    held_back_iou: float | None  # of the labeller, on marked frames that it was not fitted to
    model_iou: float  # of the model alone, against the labeller; NaN where neither has the class

    @property
    def warning(self) -> str:
        if not self.frames:
            return f"'{self.name}' was never found. Try another word, or mark a few frames"
        if self.held_back_iou is not None and self.held_back_iou < _POOR_IOU:
            return f"the marks of '{self.name}' do not predict each other. Mark more frames"
        if self.model_iou < _POOR_IOU and self.frames < _FEW_FRAMES:
            return f"'{self.name}' was hardly ever found, and was not learnt. Mark a few frames"
        if self.model_iou < _POOR_IOU:
            return f"'{self.name}' was learnt poorly. Record it from closer, or train for longer"
        return ""


@dataclass(frozen=True)
class Review:
    """`agreement` is the percentage of pixels, in `compared` frames, with the labeller's class."""

    classes: list[ClassReview]
    labelled: int
    compared: int
    agreement: float
    is_held_out: bool = False  # whether training never saw those frames


def review(
    model: Path,
    plan: ClassPlan,
    labeller: Labeller,
    every: Sequence[np.ndarray],
    shown: Sequence[tuple[Frame, np.ndarray]],
    sheet: Path,
) -> Review:
    """Run the model on the frames `shown`, and write the sheet. `every` has all frames' labels."""
    segmenter, confusion = (
        Segmenter(model, threads=torch.get_num_threads()),
        Confusion(len(plan.label_set.names)),
    )
    results = []
    for frame, labels in with_progress(shown, len(shown), "Checking"):
        results.append(segmenter(frame.rgb, frame.depth).labels)
        confusion.add(labels, results[-1])
    counts = sum(histogram(x) > _PRESENT * x.size for x in every)
    classes = [
        ClassReview(name, int(counts[id_]), labeller.held_back_iou(index), confusion.iou[id_])  # type: ignore[index]
        for index, (name, id_) in enumerate(zip(plan.new, plan.new_ids, strict=True), 1)
    ]
    _write_sheet(sheet, plan, [frame for frame, _ in shown], results)
    return Review(classes, len(every), len(shown), confusion.pixel_accuracy)


def _write_sheet(
    path: Path, plan: ClassPlan, frames: Sequence[Frame], results: Sequence[np.ndarray]
) -> None:
    """A row for each class: the frame with most of it, in each fifth of the recording."""
    areas = np.array([histogram(labels) for labels in results])
    stretches = np.array_split(np.arange(len(frames)), min(_COLUMNS, len(frames)))
    sheet = Image.new("RGB", (_TILE[0] * len(stretches), _TILE[1] * len(plan.new)))
    for row, (name, id_) in enumerate(zip(plan.new, plan.new_ids, strict=True)):
        for column, stretch in enumerate(stretches):
            index = stretch[areas[stretch, id_].argmax()]
            rgb = frames[index].rgb
            colors = cv2.copyTo(
                np.full_like(rgb, _HIGHLIGHT), (results[index] == id_).view(np.uint8), rgb.copy()
            )
            tile = Image.fromarray(blend(rgb, colors))
            tile.thumbnail(_TILE)
            ImageDraw.Draw(tile).text(
                (4, 2), name, stroke_width=2, stroke_fill="black", font_size=18
            )
            sheet.paste(tile, (column * _TILE[0], row * _TILE[1]))
    sheet.save(path, "JPEG", quality=90)
