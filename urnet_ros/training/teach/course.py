"""Teaches classes: label the recording, train on those labels, and see what was learnt."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from urnet_ros.backbones import LICENCE, SAM
from urnet_ros.camera.frame import Frame
from urnet_ros.data.dataset import Dataset, Sample, own_data
from urnet_ros.data.images import read_image, write_image
from urnet_ros.data.marks import read_marks
from urnet_ros.data.marks.masks import MarkPainter
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import check_free, safe_output
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.training.distill.adapt import split
from urnet_ros.training.loading.file_samples import checksum, digest
from urnet_ros.training.loop import CACHE
from urnet_ros.training.teach import patches
from urnet_ros.training.teach.footage import Footage, read_footage
from urnet_ros.training.teach.labeller import Labeller
from urnet_ros.training.teach.lesson import Lesson, plan_lesson
from urnet_ros.training.teach.review import Review, review
from urnet_ros.training.teach.students import Students
from urnet_ros.training.unfinished_run import remove_unfinished, unfinished_folder
from urnet_ros.utils.atomic import atomic_write
from urnet_ros.utils.parallel import with_progress

_MARKED_SHARE = 0.2  # of the training samples, at least; marks are more exact than the labeller
_SHEET = "a sheet of overlays"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """What to teach. With no `start`, the model is made from scratch."""

    start: str | None
    words: Sequence[str] = ()
    marks: Path | None = None
    label_set: str = ""
    most_frames: int = 200
    settings: Sequence[str] = ()


def sheet_path(output: Path) -> Path:
    return output.with_suffix(".overlays.jpg")


def teach(recording: Recording, course: Course, output: Path, overwrite: bool = False) -> Review:
    """Write the model and its sheet of overlays. The same call resumes a run that was stopped."""
    check_free(output, "weights", overwrite, recording.inputs)
    check_free(sheet_path(output), _SHEET, overwrite, recording.inputs)
    unfinished = unfinished_folder(output, recording.inputs)
    marks = read_marks(course.marks) if course.marks else []
    known = weights.read_info(course.start).label_set if course.start else None
    lesson = plan_lesson(course.words, marks, known, course.label_set)
    students = Students.planned(course.start, len(lesson.new), course.settings)
    footage = read_footage(recording, course.most_frames, marks, course.marks)
    frames, held_out = (footage.frames, ()) if course.start else split(footage.frames)

    paint = MarkPainter(["", *lesson.new])
    marking = with_progress(footage.marked, len(footage.marked), "Reading marks")
    marked = [(frame, paint(image, frame.rgb)) for frame, image in marking]
    log.info("Looking for %s in %d frames", ", ".join(lesson.new), len(footage.frames))
    labeller = Labeller(len(lesson.new) + 1, lesson.words, marked)
    start_digest = course.start and ModelSource(weights.locate(course.start)).digest
    images = [x.rgb for x in footage.frames] + [labels for _, labels in marked]
    folder = unfinished / digest(lesson, start_digest, *map(checksum, images))
    labels = _labels(footage, marked, labeller, lesson, course.start, folder / CACHE)
    if not any(np.isin(x, lesson.new_ids).any() for x in labels.values()):
        remove_unfinished(unfinished)
        raise ValueError(
            f"{output} was not written: {' or '.join(lesson.new)} was never found in "
            f"{len(footage.frames)} frames. Try other words, or mark a few frames"
        )

    sources = patches.SOURCES | {SAM.repository: LICENCE} if paint.has_used_sam else patches.SOURCES
    exact = [frame for frame, _ in marked]
    repeats = max(1, round(_MARKED_SHARE * len(frames) / max(1, len(exact))))
    samples = [Sample(x.name, x.rgb, x.depth, labels[id(x)]) for x in (*frames, *exact * repeats)]
    dataset = Dataset(
        lesson.label_set,
        list(map(str, range(len(samples)))),
        lambda name: samples[int(name)],
        sources=sources | own_data(recording.path),
        expects_every_class=False,
    )
    with (
        safe_output([sheet_path(output)], _SHEET, overwrite) as (sheet,),
        safe_output([output], "weights", overwrite) as (model,),
    ):
        students.train(dataset, frames, folder, model)
        shown = [(x, labels[id(x)]) for x in held_out or (*frames, *exact)]
        result = review(model, lesson, labeller, list(labels.values()), shown, sheet)
    remove_unfinished(unfinished)
    return result


def _labels(
    footage: Footage,
    marked: Sequence[tuple[Frame, np.ndarray]],
    labeller: Labeller,
    lesson: Lesson,
    start: str | None,
    folder: Path,
) -> dict[int, np.ndarray]:
    """Each frame's labels in the result's classes, by its `id`. They are kept in `folder`."""
    frames = {id(x): x for x in (*footage.frames, *(frame for frame, _ in marked))}
    model = Segmenter(start, threads=torch.get_num_threads()) if start else None
    to_result = np.array([len(lesson.label_set.names) - 1, *lesson.new_ids], np.uint8)
    found = {}
    for index, frame in enumerate(with_progress(frames.values(), len(frames), "Labelling")):
        path = folder / f"{index}.png"
        if not path.exists():
            ids = labeller(frame)
            for marks in (marks for own, marks in marked if own is frame):
                ids = _with_marks(ids, marks)
            labels = to_result[ids]
            if model:
                labels = np.where(ids > 0, labels, model(frame.rgb, frame.depth).labels)
            with atomic_write([path]) as (temporary,):
                write_image(temporary, labels)
        found[id(frame)] = read_image(path)
    return found


def _with_marks(ids: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """A class that is marked in a frame is nowhere else in it."""
    is_marked = marks != UNLABELLED
    ids = np.where(np.isin(ids, np.unique(marks)), 0, ids)
    return np.where(is_marked, marks, ids).astype(np.uint8)
