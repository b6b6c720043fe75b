"""Time the Segmenter, stage by stage, beside the unfused eager network."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, product
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch

from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import decode_and_check
from urnet_ros.camera.encode import image_fields
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND, Pair
from urnet_ros.nets.layers import resize
from urnet_ros.runtime import weights
from urnet_ros.runtime.letterbox import Size, letterboxed
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.camera_stream import CameraStream

CALL = ("prepare", "network", "finish")  # the stages of a Segmenter call
_FRAMES_PER_TURN = 5  # frames that one runner runs before the next one's turn
_ROUNDS = 3

Runner = Callable[[Frame], Iterator[str]]
"""Processes a frame, and yields each stage's name as that stage ends."""


class Timing(NamedTuple):
    """Milliseconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Timing":
        return cls(*(1000 * np.percentile(seconds, [50, 95])).tolist())


class Stages:
    """A bare call and its parts; then a frame's path from two messages to the overlay."""

    def __init__(self, stream: CameraStream) -> None:
        self._stream = stream
        self._stamps = count(0, SECOND // 30)

    def __call__(self, frame: Frame) -> Iterator[str]:
        segmenter = self._stream.segmenter
        segmenter(frame.rgb, frame.depth)
        yield "call"
        program, boxes = segmenter.prepare([frame.rgb], [frame.depth], segmenter.input_size)
        yield "prepare"
        program.run()
        program.wait()
        yield "network"
        program.segmentations(boxes)
        yield "finish"
        stamp = SimpleNamespace(sec=0, nanosec=next(self._stamps))
        header = SimpleNamespace(stamp=stamp, frame_id=frame.frame_id)
        images = (
            SimpleNamespace(header=header, **image_fields(x)) for x in (frame.rgb, frame.depth)
        )
        pair = Pair(*images)
        yield ""
        frame = decode_and_check(pair, CameraSetup(frame.calibration))
        yield "decode"
        scene = self._stream.label_one(frame)
        yield "stream"
        scene.overlay()
        yield "overlay"


class Baseline:
    """The network as the paper draws it, run eagerly in float32, to full-size labels."""

    def __init__(self, model: Path, size: Size, device: str) -> None:
        net, info = weights.load(model)
        self.device = device
        self.net = net.to(device)
        self.normalise = Normalise(info.normalisation).to(device)
        self.size = size

    def __call__(self, frame: Frame) -> Iterator[str]:
        rgb, depth = frame.rgb, frame.depth
        with torch.inference_mode():
            arrays = letterboxed(rgb, depth, self.normalise.rule, self.size)
            color, metres = (torch.from_numpy(x).to(self.device) for x in arrays)
            inputs = self.normalise(color.permute(0, 3, 1, 2).contiguous().float(), metres[:, None])
            self._wait()
            yield "prepare"
            logits = self.net(*inputs)
            self._wait()
            yield "network"
            resize(logits, rgb.shape[:2]).max(1).indices.byte().cpu()
            yield "finish"

    def _wait(self) -> None:
        if self.device != "cpu":
            torch.cuda.synchronize(self.device)


def measure(
    runners: Sequence[Runner],
    frames: Sequence[Frame],
    runs: int,
    progress: Callable[[range], Iterable[int]] = iter,
) -> list[dict[str, Timing]]:
    """Time each runner's stages. They take turns, so that a machine's drift hits all alike."""
    seconds: list[dict[str, list[float]]] = [defaultdict(list) for _ in runners]
    for first in progress(range(0, runs, _FRAMES_PER_TURN)):
        for runner, record in zip(runners, seconds, strict=True):
            _time(runner, frames[first % len(frames)])  # Warms what the last runner evicted.
            for run in range(first, min(first + _FRAMES_PER_TURN, runs)):
                for stage, taken in _time(runner, frames[run % len(frames)]).items():
                    record[stage].append(taken)
    return [{stage: Timing.of(taken) for stage, taken in record.items()} for record in seconds]


def stream_rates(
    segmenter: Segmenter, streams: Sequence[CameraStream], frames: Sequence[Frame], runs: int
) -> dict[str, float]:
    """Frames a second, as the median of rounds that take turns. The video repeats one frame."""
    video = [replace(frames[0], stamp=index * SECOND // 30) for index in range(runs)]
    ways: dict[str, Callable[[], Iterable]] = {
        "bare calls": lambda: (segmenter(x.rgb, x.depth) for x in video)
    }
    for stream in streams:
        stream.warm_up(frames[0].rgb.shape[:2])
        ways["stream with its guide" if stream.guide else "stream"] = partial(stream.label, video)
    rates = defaultdict(list)
    for _, (name, way) in product(range(_ROUNDS), ways.items()):
        start = time.perf_counter()
        rates[name].append(sum(1 for _ in way()) / (time.perf_counter() - start))
    return {name: float(np.median(each)) for name, each in rates.items()}


def _time(runner: Runner, frame: Frame) -> dict[str, float]:
    seconds = {}
    start = time.perf_counter()
    for stage in runner(frame):
        seconds[stage] = time.perf_counter() - start
        start = time.perf_counter()
    seconds.pop("", None)
    seconds.setdefault("call", sum(seconds.get(stage, 0) for stage in CALL))
    return seconds
