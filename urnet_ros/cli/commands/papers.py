"""`urnet papers`."""

from functools import partial
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@click.argument("tables", nargs=-1)
@click.option(
    "--runs", type=click.IntRange(0), default=5, help="Timed frames a network; 0 only counts."
)
@shared.options_from(ModelOptions, "backend", "device", "precision", "threads")
def command(tables: tuple[str, ...], runs: int, **engine: Any) -> None:
    """Print parameters, multiply-adds and speed beside the papers' figures.

    TABLES are such as urnet-5 or dformerv2-3; the default is all.
    """
    from urnet_ros import Segmenter
    from urnet_ros.cli.tables import print_paper_table
    from urnet_ros.papers.paper_tables import costs, read_tables
    from urnet_ros.utils.parallel import with_progress

    for title, rows in read_tables(tables).items():
        ours = [
            costs(x, partial(Segmenter, **engine), runs)
            for x in with_progress(rows, len(rows), title)
        ]
        print_paper_table(title, rows, ours)
