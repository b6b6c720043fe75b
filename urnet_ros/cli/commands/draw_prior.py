"""`urnet draw-prior`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli.recording_options import Overwrite


def command(
    rgb: Annotated[Path, typer.Argument(help="A colour image.")],
    depth: Annotated[Path, typer.Argument(help="Its depth, in 16-bit millimetres.")],
    pixel: Annotated[tuple[int, int], typer.Option(metavar="X Y", help="The query's position.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")],
    model: Annotated[
        str | None, typer.Option(help="A DFormerv2; default: the prior before any training.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw DFormerv2's geometry prior for one pixel."""
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.data.safe_output import staged
    from urnet_ros.papers.paper_figures import draw, prior_maps

    frame = read_color(rgb), read_depth(depth)
    with staged([output], overwrite, [rgb, depth]) as (draft,):
        draw(draft, *frame, prior_maps(*frame, pixel, model), pixel)
    typer.echo(f"Wrote {output}")
