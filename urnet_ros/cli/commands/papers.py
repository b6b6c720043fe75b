"""The commands that only the papers' experiments need."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.data.safe_output import safe_output
from urnet_ros.runtime.model_options import ModelOptions

figure_options = shared.combined(
    shared.image_pair, shared.output("The picture to write."), shared.overwrite
)


@click.command("papers")
@click.argument("tables", nargs=-1)
@click.option(
    "--runs", type=click.IntRange(0), default=5, help="Timed frames a network; 0 only counts."
)
@shared.options_from(ModelOptions, "backend", "device", "precision", "threads")
def papers(tables: tuple[str, ...], runs: int, **engine: Any) -> None:
    """Print parameters, multiply-adds and speed beside the papers' figures.

    TABLES are such as urnet-5 or dformerv2-3; the default is all.
    """
    from urnet_ros.cli.tables import print_paper_table
    from urnet_ros.papers.paper_tables import costs, read_tables
    from urnet_ros.utils.parallel import with_progress

    for title, rows in read_tables(tables).items():
        ours = [costs(row, runs, **engine) for row in with_progress(rows, len(rows), title)]
        print_paper_table(title, rows, ours)


@click.command("draw-gates")
@figure_options
@shared.options_from(ModelOptions, "model")
def draw_gates(model: str, **files: Any) -> None:
    """Draw the gates with which URNet's colour and depth streams weigh each other."""
    from urnet_ros.papers.paper_figures import gate_maps

    _write_figure(partial(gate_maps, model=model), None, model, **files)


@click.command("draw-prior")
@figure_options
@click.option(
    "--pixel", type=(int, int), required=True, metavar="X Y", help="The query's position."
)
@click.option("--model", help="A DFormerv2; default: the prior before any training.")
def draw_prior(pixel: tuple[int, int], model: str | None, **files: Any) -> None:
    """Draw DFormerv2's geometry prior for one pixel."""
    from urnet_ros.papers.paper_figures import prior_maps

    _write_figure(partial(prior_maps, pixel=pixel, model=model), pixel, model, **files)


def _write_figure(
    make_maps: Callable,
    star: Any,
    model: str | None,
    rgb: Path,
    depth: Path,
    output: Path,
    overwrite: bool,
) -> None:
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.papers.paper_figures import draw

    frame = read_color(rgb), read_depth(depth)
    with safe_output([output], "a figure", overwrite, input_files({}, rgb, depth, model)) as (
        temporary,
    ):
        draw(temporary, *frame, make_maps(*frame), star)
    print(f"Wrote {output}")


@click.command("import-dformer")
@click.argument("checkpoint", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@shared.output("The .safetensors file to write.")
@click.option(
    "--classes", type=shared.PATH, help="A class list, if not NYUv2's 40 or SUN RGB-D's 37."
)
@click.option(
    "--channels",
    type=click.Choice(["rgb", "bgr"], case_sensitive=False),
    help="The order it was trained on; default: as the authors' loader.",
)
@shared.overwrite
def import_dformer(
    checkpoint: Path, output: Path, classes: Path | None, channels: Any, overwrite: bool
) -> None:
    """Turn a .pth checkpoint by DFormerv2's authors into a weights file."""
    from urnet_ros.papers.dformer_import import import_checkpoint

    with safe_output([output], "weights", overwrite, input_files({}, checkpoint, classes)) as (
        temporary,
    ):
        info = import_checkpoint(checkpoint, temporary, classes, channels)
    count = len(info.label_set.names)
    kind = f"with {count} classes" if count else "encoder, for a recipe's init"
    order = info.normalisation.channels.upper()
    print(f"Wrote {output}: {info.architecture} {kind}; trained on {order}, stretched depth")
