"""`urnet draw-gates`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli.options import Model
from urnet_ros.cli.recording_options import Overwrite


def command(
    rgb: Annotated[Path, typer.Argument(help="A colour image.")],
    depth: Annotated[Path, typer.Argument(help="Its depth, in 16-bit millimetres.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")],
    model: Model = "urnet-t",
    overwrite: Overwrite = False,
) -> None:
    """Draw the gates with which URNet's colour and depth streams weigh each other."""
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.data.safe_output import staged
    from urnet_ros.papers.paper_figures import draw, gate_maps

    frame = read_color(rgb), read_depth(depth)
    with staged([output], overwrite, [rgb, depth]) as (draft,):
        draw(draft, *frame, gate_maps(*frame, model))
    typer.echo(f"Wrote {output}")
