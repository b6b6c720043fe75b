"""The tables that `urnet bench` prints."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from urnet_ros.evaluation.bench.suite import Row
from urnet_ros.evaluation.bench.timing import STAGES, Timing

if TYPE_CHECKING:
    from urnet_ros.ros.clients.node_benchmark import NodeTiming


def print_rows(rows: Sequence[Row]) -> None:
    """One table for each model and input size."""
    for (model, trained, size), group in groupby(
        rows, lambda x: (x.model, x.trained, x.input_size)
    ):
        cells = [
            {
                "back end": f"{row.backend} ({row.device}, {row.precision})",
                "call": _ms(row.stages["call"]),
                "speed-up": f"{row.speedup:.1f}x" if row.speedup else "",
                "mIoU": "" if row.miou is None else f"{row.miou:.2f}",
                **{stage: _ms(row.stages.get(stage)) for stage in STAGES},
            }
            for row in group
        ]
        name = model if trained else f"{model} (random weights)"
        _print(f"{name}, {_size(size)} entering the network; ms, median / 95th percentile", cells)


def print_node(timing: "NodeTiming") -> None:
    """The node's figures for each camera size."""
    cells = [
        {
            "camera": _size(row.size),
            "call": _ms(row.call),
            "sent at": f"{row.rate:.0f} Hz",
            "delay": _ms(row.delay),
            "flooded": f"{row.flooded:.1f} Hz, {row.flooded * row.call.median / 1000:.0%} of calls",
            "all outputs: delay": _ms(row.delay_with_all),
            "frames labelled": f"{row.labelled} of {row.sent}",
            "outputs lost": str(row.lost),
        }
        for row in timing.cameras
    ]
    _print("The node over DDS, from colour stamp to labels; ms, median / 95th percentile", cells)
    print(f"First labels after {timing.start:.1f} s; at most {timing.megabytes} MB resident.")


def _print(title: str, cells: list[dict[str, str]]) -> None:
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*(row[name] for name in columns))
    print(f"\n{title}")
    Console(width=200, markup=False).print(table)  # Narrower, it would cut figures short.


def _ms(timing: Timing | None) -> str:
    if timing is None:
        return ""
    digits = 2 if timing.median < 10 else 1
    return f"{timing.median:.{digits}f} / {timing.p95:.{digits}f}"


def _size(size: Sequence[int]) -> str:
    return f"{size[1]}x{size[0]}"
