"""The size and speed of each network in the papers' tables, beside the figures printed there."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from torch.utils.flop_counter import FlopCounterMode

from urnet_ros.evaluation.bench.timing import Staged, measure
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.nets import build
from urnet_ros.runtime import weights
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.runtime.weights import ModelInfo
from urnet_ros.utils.resources import resource


class Figures(NamedTuple):
    """Millions, billions and frames a second; None where there is no figure."""

    parameters: float | None
    multiply_adds: float | None
    speed: float | None


@dataclass(frozen=True)
class Row:
    """A network, and what a paper says of it."""

    architecture: str
    options: dict[str, Any]
    paper: Figures
    size: tuple[int, int]
    classes: int

    def __str__(self) -> str:
        settings = (f"{key}={str(value).lower()}" for key, value in self.options.items())
        return " ".join([self.architecture, *settings])


def read_tables(names: Sequence[str] = ()) -> dict[str, list[Row]]:
    """The rows of these tables, or of all, by title."""
    tables = yaml.safe_load((resource("config") / "papers.yaml").read_bytes())
    if unknown := [name for name in names if name.lower() not in tables]:
        raise ValueError(f"there is no table {unknown[0]!r}; expected one of {list(tables)}")
    found = {}
    for name in map(str.lower, names or tables):
        table = tables[name]
        height, width = table.get("size", (480, 640))
        found[f"{name}, at {width}x{height}: {table['title']}"] = [
            Row(architecture, options, Figures(*paper), (height, width), table.get("classes", 40))
            for architecture, options, *paper in table["rows"]
        ]
    return found


def figures(row: Row, open_segmenter: Callable[[str], Segmenter], runs: int) -> Figures:
    """Count a row's network and, unless `runs` is 0, time it."""
    return Figures(*count(row), _speed(row, open_segmenter, runs) if runs else None)


def count(row: Row) -> tuple[float, float]:
    """Million parameters and billion multiply-adds of the unfused network, attention included."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        net = build(row.architecture, row.classes, **row.options).eval()
        net(torch.empty(1, 3, *row.size), torch.empty(1, 1, *row.size))
    return sum(x.numel() for x in net.parameters()) / 1e6, counter.get_total_flops() / 2e9


def _speed(row: Row, open_segmenter: Callable[[str], Segmenter], runs: int) -> float:
    """The rate of the network alone, as the node would run it. Random weights time as any."""
    names = [str(number) for number in range(min(row.classes, UNLABELLED))]
    info = ModelInfo(row.architecture, row.size, LabelSet.from_names(names), options=row.options)
    frame = np.zeros((*row.size, 3), np.uint8), np.ones(row.size, np.float32)
    with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng([]):
        torch.manual_seed(0)  # The same file each time, so that its compiled form is found again.
        path = Path(folder, f"{row.architecture}{weights.SUFFIX}")
        weights.save(path, info.build(), info)
        (timings,) = measure([Staged(open_segmenter(str(path)))], [frame], runs)
    return 1000 / timings["network"].median


def as_text(rows: Sequence[Row], ours: Sequence[Figures]) -> str:
    """A table with each of our figures beside the paper's."""
    headings = ["M param.", "paper", "GMAC", "paper", "frames/s", "paper"]
    lines = {"": headings}
    for row, measured in zip(rows, ours, strict=True):
        cells = (x for pair in zip(measured, row.paper, strict=True) for x in pair)
        lines[str(row)] = ["-" if x is None else f"{x:.2f}" for x in cells]
    width = max(map(len, lines))
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(10) for cell in cells)
        for name, cells in lines.items()
    )
