"""`urnet draw-gates`."""

from pathlib import Path

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@shared.image_pair
@shared.output("The picture to write.")
@shared.options_from(ModelOptions, "model")
@shared.overwrite
def command(rgb: Path, depth: Path, output: Path, model: str, overwrite: bool) -> None:
    """Draw the gates with which URNet's colour and depth streams weigh each other."""
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.data.safe_output import safe_output
    from urnet_ros.papers.paper_figures import draw, gate_maps

    frame = read_color(rgb), read_depth(depth)
    with safe_output([output], overwrite, [rgb, depth]) as (temporary,):
        draw(temporary, *frame, gate_maps(*frame, model))
    print(f"Wrote {output}")
