"""`urnet draw-prior`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    rgb: Annotated[Path, typer.Argument(help="A colour image.")],
    depth: Annotated[Path, typer.Argument(help="Its depth, in 16-bit millimetres.")],
    pixel: Annotated[tuple[int, int], typer.Option(metavar="X Y", help="The query's position.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")],
    model: Annotated[
        str | None, typer.Option(help="A DFormerv2; default: the prior before any training.")
    ] = None,
) -> None:
    """Draw DFormerv2's geometry prior for one pixel."""
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.evaluation.pictures import draw, prior_maps

    frame = read_color(rgb), read_depth(depth)
    draw(output, *frame, prior_maps(*frame, pixel, model), pixel)
    typer.echo(f"Wrote {output}")
