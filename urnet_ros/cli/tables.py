"""The tables that the commands print."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from urnet_ros.evaluation.report.assessment import next_steps
from urnet_ros.evaluation.report.summary_text import rows_with_classes

if TYPE_CHECKING:  # They load torch.
    from urnet_ros.evaluation.bench.suite import BenchRow
    from urnet_ros.evaluation.bench.timing import Timing
    from urnet_ros.papers.paper_tables import Costs, PaperRow
    from urnet_ros.ros.clients.node_benchmark import NodeTiming
    from urnet_ros.training.teach.review import Review


def print_summary(summary: dict[str, Any]) -> None:
    """The figures of a recording or an evaluation."""
    _print_table((), rows_with_classes(summary))
    for step in next_steps(summary):
        print(f"- {step}")


def print_review(review: "Review") -> None:
    """What `urnet teach` has learnt."""

    def iou(value: float | None) -> str:
        return "-" if value is None or math.isnan(value) else f"{value:.0f}"

    headings = [
        "class",
        "found in frames",
        "IoU on held-back marks",
        "model's IoU with its teacher",
    ]
    rows = (
        [x.name, f"{x.frames} of {review.labelled}", iou(x.held_back_iou), iou(x.model_iou)]
        for x in review.classes
    )
    _print_table(headings, rows)
    if review.is_held_out:
        print(
            f"On {review.compared} frames from the end, which it never saw, it agrees with its "
            f"teacher on {review.agreement:.1f}% of pixels."
        )
    for warning in filter(None, (x.warning for x in review.classes)):
        print(f"warning: {warning}")


def print_paper_table(title: str, rows: Sequence["PaperRow"], ours: Sequence["Costs"]) -> None:
    """Each of our figures beside the paper's."""
    lines = []
    for row, measured in zip(rows, ours, strict=True):
        cells = (x for pair in zip(measured, row.paper, strict=True) for x in pair)
        lines.append([str(row), *("-" if x is None else f"{x:.2f}" for x in cells)])
    print(f"\n{title}")
    _print_table(["", "M param.", "paper", "GMAC", "paper", "frames/s", "paper"], lines)


def print_bench(rows: Sequence["BenchRow"]) -> None:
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
                **{
                    stage: _ms(row.stages.get(stage))
                    for stage in rows[-1].stages
                    if stage != "call"
                },
            }
            for row in group
        ]
        name = model if trained else f"{model} (random weights)"
        _print_columns(
            f"{name}, {_size(size)} entering the network; ms, median / 95th percentile", cells
        )


def print_node(timing: "NodeTiming") -> None:
    """The node's figures for each camera size."""
    cells = [
        {
            "camera": _size(row.size),
            "call": _ms(row.call),
            "sent at": f"{row.rate:.0f} Hz",
            "delay": _ms(row.delay),
            "highest rate": f"{row.flooded:.1f} Hz, "
            f"{row.flooded * row.call.median / 1000:.0%} of Segmenter's",
            "all outputs: delay": _ms(row.delay_with_all),
            "frames labelled": f"{row.labelled} of {row.sent}",
            "outputs lost": str(row.lost),
        }
        for row in timing.cameras
    ]
    _print_columns(
        "The node over DDS, from colour stamp to labels; ms, median / 95th percentile", cells
    )
    print(f"First labels after {timing.start:.1f} s; at most {timing.megabytes} MB resident.")


def _print_columns(title: str, cells: list[dict[str, str]]) -> None:
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    print(f"\n{title}")
    _print_table(columns, ([row[name] for name in columns] for row in cells))


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    style = box.SIMPLE_HEAD if headings else None
    table = Table(*headings, box=style, show_header=bool(headings), show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    # Narrower, it would cut figures short. Users' names stay plain text.
    console = Console(width=1000, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def _ms(timing: "Timing | None") -> str:
    if timing is None:
        return ""
    digits = 2 if timing.median < 10 else 1
    return f"{timing.median:.{digits}f} / {timing.p95:.{digits}f}"


def _size(size: Sequence[int]) -> str:
    return f"{size[1]}x{size[0]}"
