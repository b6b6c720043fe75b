"""Calibrate a model for int8, and keep the calibration only if the labels hold."""

import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.frame import Frame
from urnet_ros.data.output_marks import CALIBRATION
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import safe_output
from urnet_ros.runtime import int8, weights
from urnet_ros.runtime.int8_ranges import Ranges, ranges_path, save_ranges
from urnet_ros.runtime.letterbox import letterboxed
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.utils.parallel import with_progress

FRAMES = 64  # half to calibrate on, half to check
MIN_AGREEMENT = 0.97
_MAX_COST_OF_WIDENING = 0.005  # of agreement, at most


def calibrate(
    model: str | Path, recording: Recording, overwrite: bool = False
) -> tuple[Path, float]:
    """Write a model's ranges beside it. Gives that file, and the share of labels that hold."""
    source = ModelSource(weights.locate(model))
    if weights.read_info(source.path).normalisation.depth == "metric":
        recording.require_metres(source.path.stem)
    path = ranges_path(source)
    with safe_output([path], CALIBRATION, overwrite, [source.path, *recording.inputs]) as (file,):
        frames = list(recording.spread(FRAMES))
        if len(frames) < 2:
            raise ValueError(
                f"{recording.path} has one frame; expected at least two, better {FRAMES}"
            )
        ranges, agreement = find_ranges(source, frames)
        save_ranges(source, ranges, file)
    return path, agreement


def find_ranges(
    source: ModelSource, frames: Sequence[Frame], threads: int = 0
) -> tuple[Ranges, float]:
    """Give the ranges and the share of labels that hold, or a ValueError if too few do."""
    frames = frames[:: math.ceil(len(frames) / FRAMES)]
    reference = Segmenter(source.path, backend="torch", precision="float32", threads=threads)
    exact = _labels(reference, frames[1::2])
    # Ranges should also hold near things. A model that never saw such depth may need them so wide
    # that ordinary frames suffer.
    plain, wide = (_try_ranges(source, frames, exact, near, threads) for near in (False, True))
    ranges, agreement = (
        wide if wide[1] >= max(MIN_AGREEMENT, plain[1] - _MAX_COST_OF_WIDENING) else plain
    )
    if agreement < MIN_AGREEMENT:
        raise ValueError(
            f"int8 keeps only {agreement:.1%} of float32's labels; expected {MIN_AGREEMENT:.0%}."
            " No calibration was written"
        )
    return ranges, agreement


def _try_ranges(
    source: ModelSource,
    frames: Sequence[Frame],
    exact: Sequence[np.ndarray],
    near: bool,
    threads: int,
) -> tuple[Ranges, float]:
    ranges = int8.measure_ranges(source.graph(), _inputs(source, frames[::2], near))
    with TemporaryDirectory() as scratch:  # A calibration in place would be the default at once.
        copy = ModelSource(Path(shutil.copy(source.path, scratch)))
        save_ranges(copy, ranges)
        quantised = _labels(
            Segmenter(copy.path, backend="openvino", precision="int8", threads=threads),
            frames[1::2],
        )
    return ranges, float(np.mean([(a == b).mean() for a, b in zip(quantised, exact, strict=True)]))


def _inputs(
    source: ModelSource, frames: Sequence[Frame], near: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every fourth frame has no depth, since cameras lose it. With `near`, every second is near."""
    info = weights.read_info(source.path)
    for index, frame in enumerate(with_progress(frames, len(frames), "Calibrating")):
        depth = None if index % 4 == 2 else frame.depth
        if near and index % 2:
            depth = _near_and_sparse(frame.depth)
        yield letterboxed(frame.rgb, depth, info.normalisation, info.input_size)


def _near_and_sparse(depth: np.ndarray) -> np.ndarray:
    """The edges of holes in near depth give the largest values inside the network."""
    specks = np.random.default_rng(0).random((90, 120), np.float32)
    return to_metres(depth) / 5 * (cv2.resize(specks, depth.shape[1::-1]) > 0.4)


def _labels(segmenter: Segmenter, frames: Sequence[Frame]) -> list[np.ndarray]:
    return [
        segmenter(x.rgb, x.depth).labels for x in with_progress(frames, len(frames), "Checking")
    ]
