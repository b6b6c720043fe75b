"""The size and speed of each network in the papers' tables, beside the figures printed there."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from torch.utils.flop_counter import FlopCounterMode

from urnet_ros.camera.frame import Frame
from urnet_ros.evaluation.bench.timing import Stages, measure
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.nets import build
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.utils.resources import resource


class Costs(NamedTuple):
    """Millions, billions and frames a second; None where there is no figure."""

    parameters: float | None
    multiply_adds: float | None
    speed: float | None


@dataclass(frozen=True)
class PaperRow:
    """A network, and what a paper says of it."""

    architecture: str
    options: dict[str, Any]
    paper: Costs
    size: tuple[int, int]
    classes: int

    def __str__(self) -> str:
        settings = (f"{key}={str(value).lower()}" for key, value in self.options.items())
        return " ".join([self.architecture, *settings])


def read_tables(names: Sequence[str] = ()) -> dict[str, list[PaperRow]]:
    """The rows of these tables, or of all, by title."""
    tables = yaml.safe_load((resource("config") / "papers.yaml").read_bytes())
    if unknown := [name for name in names if name.lower() not in tables]:
        raise ValueError(f"there is no table {unknown[0]!r}; expected one of {list(tables)}")
    found = {}
    for name in map(str.lower, names or tables):
        table = tables[name]
        height, width = size = tuple(table.get("size", (480, 640)))
        found[f"{name}, at {width}x{height}: {table['title']}"] = [
            PaperRow(architecture, options, Costs(*paper), size, table.get("classes", 40))
            for architecture, options, *paper in table["rows"]
        ]
    return found


def costs(row: PaperRow, runs: int, **engine: Any) -> Costs:
    """Count a row's network and, unless `runs` is 0, time it with these `Segmenter` options."""
    return Costs(*count(row), _speed(row, runs, engine) if runs else None)


def count(row: PaperRow) -> tuple[float, float]:
    """Million parameters and billion multiply-adds of the unfused network, attention included."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        net = build(row.architecture, row.classes, **row.options).eval()
        net(torch.empty(1, 3, *row.size), torch.empty(1, 1, *row.size))
    return sum(x.numel() for x in net.parameters()) / 1e6, counter.get_total_flops() / 2e9


def _speed(row: PaperRow, runs: int, engine: dict[str, Any]) -> float:
    """The rate of the network alone, as the node would run it. Weights do not affect it."""
    names = [str(number) for number in range(min(row.classes, UNLABELLED))]
    info = ModelInfo(row.architecture, row.size, LabelSet.from_names(names), options=row.options)
    frame = Frame(np.zeros((*row.size, 3), np.uint8), np.full(row.size, 2, np.float32))
    with tempfile.TemporaryDirectory() as folder:
        stream = CameraStream(weights.save_random(Path(folder), info), **engine)
        (timings,) = measure([Stages(stream)], [frame], runs)
    return 1000 / timings["network"].median
