"""Teaches classes: label the recording, train on those labels, and see what was learnt."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from urnet_ros.backbones import LICENCE, SAM
from urnet_ros.data.dataset import Dataset, Sample, own_data
from urnet_ros.data.images import read_image, write_image
from urnet_ros.data.marks import read_marks
from urnet_ros.data.marks.masks import MarkPainter, needs_sam
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import check_free, safe_output
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.training.held_out import split
from urnet_ros.training.loading.file_samples import checksum, digest
from urnet_ros.training.loop import CACHE
from urnet_ros.training.teach import patches
from urnet_ros.training.teach.class_plan import ClassPlan, plan_classes
from urnet_ros.training.teach.labeller import Labeller
from urnet_ros.training.teach.review import Review, review
from urnet_ros.training.teach.students import RUNS, Students
from urnet_ros.training.teach.teach_frames import TeachFrames, read_frames
from urnet_ros.training.unfinished_run import remove_unfinished, unfinished_folder
from urnet_ros.utils.allocator import reuse_buffers
from urnet_ros.utils.atomic import atomic_write
from urnet_ros.utils.parallel import with_progress

_MARKED_SHARE = 0.2  # of the training samples, at least; marks are more exact than the labeller
_SHEET = "a sheet of overlays"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TeachOptions:
    """What to teach. With no `start`, the model is made from scratch."""

    start: str | None
    words: Sequence[str] = ()
    marks: Path | None = None
    label_set: str = ""
    most_frames: int = 200
    settings: Sequence[str] = ()
    rotation: int = 0


def sheet_path(output: Path) -> Path:
    return output.with_suffix(".overlays.jpg")


def teach(
    recording: Recording, options: TeachOptions, output: Path, overwrite: bool = False
) -> Review:
    """Write the model and its sheet of overlays. The same call resumes a run that was stopped."""
    check_free(output, "weights", overwrite, recording.inputs)
    check_free(sheet_path(output), _SHEET, overwrite, recording.inputs)
    unfinished = unfinished_folder(output, recording.inputs, f"*/{RUNS}")
    reuse_buffers()
    start = options.start
    marks = read_marks(options.marks) if options.marks else []
    known = weights.read_info(start).label_set if start else None
    plan = plan_classes(options.words, marks, known, options.label_set)
    students = Students.planned(start, len(plan.new), options.settings)
    paint = MarkPainter(["", *plan.new])
    marks = [image for image in marks if paint.has_marks(image)]  # Others may be unfinished.
    read = read_frames(
        recording, options.most_frames, options.rotation, marks, options.marks, paint
    )
    training, held_out = (read.recorded, ()) if start else split(read.recorded)
    frames = read.frames

    log.info("Looking for %s in %d frames", ", ".join(plan.new), len(frames))
    labeller = Labeller(len(plan.new) + 1, plan.words, [(frames[i], x) for i, x in read.marked])
    images = [x.rgb for x in frames] + [labels for _, labels in read.marked]
    start_digest = start and ModelSource(weights.locate(start)).digest
    folder = unfinished / digest(plan, start_digest, *map(checksum, images))
    labels = _labels(read, labeller, plan, start, folder / CACHE)
    if not any(np.isin(x, plan.new_ids).any() for x in labels):
        _remove(folder)
        raise ValueError(
            f"{output} was not written: {' or '.join(plan.new)} was never found in "
            f"{len(frames)} frames. Try other words, or mark a few frames"
        )

    sources = patches.SOURCES | own_data(recording.path)
    sources |= own_data(options.marks) if options.marks else {}
    sources |= {SAM.repository: LICENCE} if any(map(needs_sam, marks)) else {}
    marked = [index for index, _ in read.marked]
    repeats = max(1, round(_MARKED_SHARE * len(training) / max(1, len(marked))))
    samples = [
        Sample(frames[i].name, frames[i].rgb, frames[i].depth, labels[i])
        for i in (*training, *marked * repeats)
    ]
    names = list(map(str, range(len(samples))))
    dataset = Dataset(
        plan.label_set, names, lambda x: samples[int(x)], sources=sources, expects_every_class=False
    )
    unseen = [i for i in held_out if i not in marked]
    shown = [(frames[i], labels[i]) for i in unseen or sorted({*training, *marked})]
    with (
        safe_output([sheet_path(output)], _SHEET, overwrite) as (sheet,),
        safe_output([output], "weights", overwrite) as (model,),
    ):
        students.train(dataset, [frames[i] for i in training], folder, model)
        result = review(model, plan, labeller, labels, shown, sheet)
    _remove(folder)
    return replace(result, is_held_out=bool(unseen))


def _remove(folder: Path) -> None:
    """A stopped run with other classes or frames stays beside it."""
    remove_unfinished(folder, RUNS)
    with suppress(OSError):
        folder.parent.rmdir()


def _labels(
    read: TeachFrames, labeller: Labeller, plan: ClassPlan, start: str | None, folder: Path
) -> list[np.ndarray]:
    """Each frame's labels in the result's classes. They are kept in `folder`."""
    model = Segmenter(start, threads=torch.get_num_threads()) if start else None
    rest = plan.new_ids.stop if plan.has_other else UNLABELLED
    to_result = np.array([rest, *plan.new_ids], np.uint8)
    found = []
    for index, frame in enumerate(with_progress(read.frames, len(read.frames), "Labelling")):
        path = folder / f"{index}.png"
        if not path.exists():
            ids = labeller(frame)
            for marks in (marks for own, marks in read.marked if own == index):
                ids = _with_marks(ids, marks)
            labels = to_result[ids]
            if model:
                labels = np.where(ids > 0, labels, model(frame.rgb, frame.depth).labels)
            with atomic_write([path]) as (temporary,):
                write_image(temporary, labels)
        found.append(read_image(path))
    return found


def _with_marks(ids: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """A class that is marked in a frame is nowhere else in it."""
    is_marked = marks != UNLABELLED
    ids = np.where(np.isin(ids, np.unique(marks)), 0, ids)
    return np.where(is_marked, marks, ids).astype(np.uint8)
