"""`urnet draw-prior`."""

from pathlib import Path

import click

from urnet_ros.cli import shared_options as shared


@click.command()
@shared.image_pair
@click.option(
    "--pixel", type=(int, int), required=True, metavar="X Y", help="The query's position."
)
@shared.output("The picture to write.")
@click.option("--model", help="A DFormerv2; default: the prior before any training.")
@shared.overwrite
def command(
    rgb: Path, depth: Path, pixel: tuple[int, int], output: Path, model: str | None, overwrite: bool
) -> None:
    """Draw DFormerv2's geometry prior for one pixel."""
    from urnet_ros.data.images import read_color, read_depth
    from urnet_ros.data.safe_output import safe_output
    from urnet_ros.papers.paper_figures import draw, prior_maps

    frame = read_color(rgb), read_depth(depth)
    with safe_output([output], overwrite, [rgb, depth]) as (temporary,):
        draw(temporary, *frame, prior_maps(*frame, pixel, model), pixel)
    print(f"Wrote {output}")
