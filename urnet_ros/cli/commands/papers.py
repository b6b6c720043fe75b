"""`urnet papers`."""

from functools import partial
from typing import Annotated

import typer

from urnet_ros.cli.options import Backend, Device, Precision, Threads, open_segmenter


def command(
    tables: Annotated[
        list[str] | None, typer.Argument(help="Such as urnet-5 or dformerv2-3; default: all.")
    ] = None,
    runs: Annotated[int, typer.Option(min=0, help="Timed frames a network; 0 only counts.")] = 5,
    backend: Backend = "auto",
    device: Device = "auto",
    precision: Precision = "auto",
    threads: Threads = 0,
) -> None:
    """Print parameters, multiply-adds and speed beside the papers' figures."""
    from urnet_ros.papers import paper_tables
    from urnet_ros.utils.parallel import with_progress

    engine = partial(
        open_segmenter, backend=backend, device=device, precision=precision, threads=threads
    )
    for title, rows in paper_tables.read_tables(tables or ()).items():
        ours = [
            paper_tables.figures(row, engine, runs) for row in with_progress(rows, len(rows), title)
        ]
        typer.echo(f"{title}\n{paper_tables.as_text(rows, ours)}\n")
