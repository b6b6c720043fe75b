"""Time the Segmenter, stage by stage, beside the unfused eager network."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch

from urnet_ros.camera.decode import decode_color, decode_depth
from urnet_ros.nets.layers import resize
from urnet_ros.runtime import weights
from urnet_ros.runtime.letterbox import Size, letterboxed
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.outputs import image_fields
from urnet_ros.stream.scene import Scene

CALL = ("prepare", "network", "finish")  # the stages of a Segmenter call
STAGES = ("decode", *CALL, "overlay")
_BURST = 5  # frames that one subject runs before the next one's turn

Frame = tuple[np.ndarray, np.ndarray]
Subject = Callable[[np.ndarray, np.ndarray], Iterator[str]]
"""Processes a frame, and yields each stage's name as that stage ends."""


class Timing(NamedTuple):
    """Milliseconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Timing":
        return cls(*(1000 * np.percentile(seconds, [50, 95])).tolist())


@dataclass(frozen=True)
class Staged:
    """A frame's way through the node: from two messages to the overlay."""

    segmenter: Segmenter

    def __call__(self, rgb: np.ndarray, depth: np.ndarray) -> Iterator[str]:
        segmenter = self.segmenter
        segmenter(rgb, depth)
        yield "call"
        color_message = SimpleNamespace(**image_fields(rgb, "rgb8"))
        encoding = "16UC1" if depth.dtype == np.uint16 else "32FC1"
        depth_message = SimpleNamespace(**image_fields(depth, encoding))
        yield ""
        rgb, depth = decode_color(color_message), decode_depth(depth_message)
        yield "decode"
        program, boxes = segmenter.prepare([rgb], [depth], segmenter.input_size)
        yield "prepare"
        program.run()
        program.wait()
        yield "network"
        (result,) = program.segmentations(boxes)
        yield "finish"
        Scene(rgb, depth, result, segmenter.label_set).overlay()
        yield "overlay"


class Baseline:
    """The network as the paper draws it, run eagerly in float32, to full-size labels."""

    def __init__(self, model: Path, size: Size, device: str) -> None:
        net, info = weights.load(model)
        self.device = device
        self.net = net.to(device)
        self.normalise = Normalise(info.normalisation).to(device)
        self.size = size

    def __call__(self, rgb: np.ndarray, depth: np.ndarray) -> Iterator[str]:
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
    subjects: Sequence[Subject],
    frames: Sequence[Frame],
    runs: int,
    progress: Callable[[range], Iterable[int]] = iter,
) -> list[dict[str, Timing]]:
    """Time each subject's stages. They take turns, so that a machine's drift hits all alike."""
    seconds: list[dict[str, list[float]]] = [defaultdict(list) for _ in subjects]
    for first in progress(range(0, runs, _BURST)):
        for subject, record in zip(subjects, seconds, strict=True):
            _time(subject, frames[first % len(frames)])  # Warms what the last subject evicted.
            for run in range(first, min(first + _BURST, runs)):
                for stage, taken in _time(subject, frames[run % len(frames)]).items():
                    record[stage].append(taken)
    return [{stage: Timing.of(taken) for stage, taken in record.items()} for record in seconds]


def _time(subject: Subject, frame: Frame) -> dict[str, float]:
    seconds = {}
    start = time.perf_counter()
    for stage in subject(*frame):
        seconds[stage] = time.perf_counter() - start
        start = time.perf_counter()
    seconds.pop("", None)
    seconds.setdefault("call", sum(seconds.get(stage, 0) for stage in CALL))
    return seconds
