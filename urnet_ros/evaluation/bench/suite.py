"""Which models, sizes and back ends a benchmark covers, and its rows."""

import logging
import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import torch

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.frame import Frame
from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import open_source
from urnet_ros.evaluation.bench.timing import Baseline, Stages, Timing, measure, stream_rates
from urnet_ros.evaluation.evaluate import EvalOptions, evaluate
from urnet_ros.labels.label_set import nyu40
from urnet_ros.nets import ARCHITECTURES
from urnet_ros.runtime import backends, weights
from urnet_ros.runtime.backends.base import PrecisionError
from urnet_ros.runtime.letterbox import Size
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.runtime.model_options import AUTO, NO_GUIDE, PRECISIONS, ModelOptions
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.utils.parallel import with_progress

VGA = (480, 640)
_FRAMES = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BenchRow:
    """One way to run a model. `speedup` compares median calls with the baseline's."""

    model: str
    trained: bool
    input_size: Size
    backend: str
    device: str
    precision: str
    stages: dict[str, Timing]
    speedup: float | None = None
    miou: float | None = None


@dataclass(frozen=True)
class Suite:
    """What to time. Left empty: every back end present, at 640x480 and the model's own size."""

    frames: Sequence[Frame]
    options: ModelOptions  # its device, threads and input_size hold for every row
    backends: Sequence[str] = ()
    precisions: Sequence[str] = ()
    runs: int = 30
    baseline: bool = True
    data: Path | None = None

    def rows(self, model: str) -> list[BenchRow]:
        """Time a model; an architecture that ships no weights gets random ones."""
        with TemporaryDirectory() as scratch:
            trained = is_trained(model)
            untrained = ModelInfo(model.lower(), VGA, nyu40())
            path = (
                weights.locate(model) if trained else weights.save_random(Path(scratch), untrained)
            )
            own = weights.read_info(path).input_size
            sizes = (
                [self.options.input_size]
                if any(self.options.input_size)
                else dict.fromkeys([VGA, own])
            )
            return [row for size in sizes for row in self._compare(path, trained, size)]

    def rates(self, model: str, guide: str) -> dict[str, float]:
        """Frames a second of bare calls, and of a recording's stream without and with its guide."""
        options = ModelOptions.pick(vars(self.options) | {"model": model})
        backend, precision = (
            x[0] if len(x) == 1 else AUTO for x in (self.backends, self.precisions)
        )
        precision = AUTO if precision == "all" else precision
        segmenter = Segmenter.shared(replace(options, backend=backend, precision=precision))
        streams = [CameraStream(segmenter, guide=name) for name in (NO_GUIDE, guide)]
        return stream_rates(
            segmenter, streams[: 2 if streams[1].guide else 1], self.frames, self.runs
        )

    def _compare(self, path: Path, trained: bool, size: Size) -> Iterator[BenchRow]:
        segmenters = self._segmenters(path, size)
        runners: list[Any] = [
            Stages(CameraStream(segmenter, guide=NO_GUIDE)) for segmenter in segmenters
        ]
        device = segmenters[0].device if segmenters[0].device.startswith("cuda") else "cpu"
        if self.options.threads:
            torch.set_num_threads(self.options.threads)
        if self.baseline:
            runners.append(Baseline(path, size, device))
        timings = measure(
            runners, self.frames, self.runs, lambda x: with_progress(x, len(x), "Timing")
        )
        eager = timings[-1]["call"].median if self.baseline else None
        if eager:
            yield BenchRow(
                path.stem, trained, size, "unfused eager", device, "float32", timings[-1], 1
            )
        for segmenter, stages in zip(segmenters, timings, strict=False):
            engine = segmenter.backend, segmenter.device, segmenter.precision
            speedup = eager and eager / stages["call"].median
            miou = _score(segmenter, self.data) if self.data and trained else None
            yield BenchRow(path.stem, trained, size, *engine, stages, speedup, miou)

    def _segmenters(self, path: Path, size: Size) -> list[Segmenter]:
        """Each back end in each precision that it offers of those asked for."""
        precisions = PRECISIONS if "all" in self.precisions else self.precisions or [AUTO]
        common: dict[str, Any] = {"device": self.options.device, "threads": self.options.threads}
        found, refusal = [], None
        for name, precision in product(
            self.backends or backends.present(self.options.device), precisions
        ):
            try:
                options = ModelOptions(backend=name, precision=precision, **common)
                engine = backends.open_backend(ModelSource(path), options)
                if precision not in self.precisions and engine.is_emulated(engine.precision):
                    logger.info(
                        "skipped: %s only emulates %s here; name it to time it", name, precision
                    )
                    continue
                found.append(
                    Segmenter(path, backend=name, precision=precision, input_size=size, **common)
                )
            except PrecisionError as error:
                logger.info("skipped: %s", refusal := error)
        if not found:
            raise ValueError(refusal)
        return found


def is_trained(model: str) -> bool:
    """False for the name of an architecture that ships no weights."""
    return model.lower() not in ARCHITECTURES.keys() - weights.shipped().keys()


def _score(segmenter: Segmenter, data: Path) -> float | None:
    recording = open_source(data, "val", ReadOptions())
    return evaluate(recording, CameraStream(segmenter, guide=NO_GUIDE), EvalOptions()).summary.get(
        "miou"
    )


def bench_frames(source: Path | None) -> list[Frame]:
    """A recording's first frames, or else the demo's frame at 640x480."""
    if source:
        return list(islice(open_source(source, "val", ReadOptions()).frames(), _FRAMES))
    from urnet_ros.data.demo_frame import demo_frame  # needs the `demo` extra

    return [resized(demo_frame(), VGA)]


def resized(frame: Frame, size: Size) -> Frame:
    """The same view from a camera of another size."""
    rgb, depth = (
        cv2.resize(x, size[::-1], interpolation=cv2.INTER_NEAREST) for x in (frame.rgb, frame.depth)
    )
    height, width = size
    return Frame(rgb, depth, Calibration(width, height, width, width, width / 2, height / 2))


def hardware() -> dict[str, str]:
    """The machine and the engines' versions."""
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    cpu = named[1] if named else platform.machine()
    found = {"cpu": f"{cpu}, {os.cpu_count()} threads, {torch.backends.cpu.get_cpu_capability()}"}
    if torch.cuda.is_available():
        found["gpu"] = torch.cuda.get_device_name()
    for package in ("torch", "triton", "openvino", "onnxruntime", "onnxruntime-gpu"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
