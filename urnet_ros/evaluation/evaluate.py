"""Score a model on a data set or a recording."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from urnet_ros.camera.depth import has_reading
from urnet_ros.camera.frame import Frame
from urnet_ros.data.file_matching import ImageIndex, find_folder
from urnet_ros.data.images import read_depth
from urnet_ros.data.recording import Recording
from urnet_ros.data.sources import DatasetRecording
from urnet_ros.evaluation.metrics import Confusion
from urnet_ros.evaluation.multi_scale import MultiScale
from urnet_ros.evaluation.scores import Evaluation, Scores, class_mapping
from urnet_ros.runtime.model_options import NO_GUIDE
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.utils.parallel import prefetch, with_progress


@dataclass(frozen=True)
class EvalOptions:
    """How frames are shown to the model. The default is what the node does."""

    multi_scale: bool = False
    flip: bool = False
    holes: Sequence[Path] = ()  # folders of real depth images, whose holes are cut into depth
    no_depth: bool = False

    def __str__(self) -> str:
        holes = f"with the holes of {', '.join(map(str, self.holes))}" if self.holes else ""
        parts = ["multi-scale" if self.multi_scale else "single scale", "flip" * self.flip]
        return ", ".join(filter(None, [*parts, "no depth" if self.no_depth else holes]))


def evaluate(
    recording: Recording,
    stream: CameraStream,
    options: EvalOptions,
    second: Segmenter | None = None,
) -> Evaluation:
    """Run a stream over every frame; `second` is a model to measure agreement with."""
    segmenter = stream.segmenter
    for model in filter(None, (segmenter, second)):
        if model.info.normalisation.depth == "metric" and not options.no_depth:
            recording.require_metres(model.path.stem)
    about = {
        "source": str(recording.path),
        "model": segmenter.description,
        "protocol": str(options),
    }
    multi_scale = MultiScale(stream, options.multi_scale, options.flip)
    frames = _degraded(recording.frames(), options)
    if isinstance(recording, DatasetRecording) and recording.dataset.task == "saliency":
        return Evaluation(about | _saliency(recording, frames, segmenter, multi_scale), None)

    truth = class_mapping(recording.truth_classes, segmenter) if recording.has_truth else None
    other = class_mapping(second.classes, segmenter) if second else None
    scores = Scores(segmenter.label_set, truth, other)
    reference = second and CameraStream(second, guide=NO_GUIDE, rotation=stream.rotation)
    is_plain = not (options.multi_scale or options.flip)
    if is_plain and not isinstance(recording, DatasetRecording):
        stream.warm_up(recording.size)
    start = time.perf_counter()
    scenes = (stream if is_plain else multi_scale).label(frames)
    for scene in with_progress(scenes, recording.expected, "Scoring"):
        compared = reference.label_one(scene.frame).segmentation if reference else None
        scores.add(scene.frame, scene.segmentation, compared)
    if is_plain:
        about["model"] = stream.description
    if second:
        about["second_model"] = second.description
    rate = {"frames_per_second": scores.frames / (time.perf_counter() - start)}
    warnings = {"warnings": [str(x) for x in (*recording.warnings.values(), *stream.warnings)]}
    return Evaluation(about | scores.summary() | recording.summary() | rate | warnings, scores)


def agreement(frames: Iterable[Frame], model: Segmenter, reference: Segmenter) -> Confusion:
    """Count `model`'s labels against `reference`'s: see `.pixel_accuracy` and `.miou`."""
    mapping, confusion = class_mapping(reference.classes, model), Confusion(len(model.classes))
    for frame in frames:
        ours, theirs = (x(frame.rgb, frame.depth).labels for x in (model, reference))
        confusion.add(mapping(theirs), ours)
    return confusion


def _saliency(
    recording: Recording, frames: Iterator[Frame], segmenter: Segmenter, multi_scale: MultiScale
) -> dict[str, Any]:
    from urnet_ros.evaluation.saliency_scores import SaliencyScores  # needs the `saliency` extra

    if len(segmenter.classes) != 2:
        raise ValueError(f"saliency needs a model of 2 classes, not {len(segmenter.classes)}")
    scores = SaliencyScores()
    maps = ((multi_scale.probabilities(x.rgb, x.depth)[1], np.asarray(x.truth)) for x in frames)
    for salient, truth in with_progress(prefetch(maps, 2), recording.expected, "Scoring"):
        scores.add(salient, truth)
    return {"frames": recording.expected - recording.skipped, **scores.summary()}


def _degraded(frames: Iterator[Frame], options: EvalOptions) -> Iterator[Frame]:
    if options.no_depth:
        return (replace(frame, depth=np.zeros_like(frame.depth)) for frame in frames)
    if options.holes:
        files = [file for folder in options.holes for file in _depth_files(folder)]
        return prefetch(map(_with_holes, frames, cycle(files)), ahead=2)
    return frames


def _depth_files(folder: Path) -> list[Path]:
    if files := list(ImageIndex(find_folder(folder, "depth") or folder).files.values()):
        return files
    raise ValueError(f"{folder} has no depth images to take holes from")


def _with_holes(frame: Frame, file: Path) -> Frame:
    readings = has_reading(read_depth(file)).astype(np.uint8)
    kept = cv2.resize(readings, frame.depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(frame, depth=np.where(kept, frame.depth, frame.depth.dtype.type(0)))
