"""`urnet import-dformer`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared


@click.command()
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
def command(
    checkpoint: Path, output: Path, classes: Path | None, channels: Any, overwrite: bool
) -> None:
    """Turn a .pth checkpoint by DFormerv2's authors into a weights file."""
    from urnet_ros.data.safe_output import safe_output
    from urnet_ros.papers.dformer_import import import_checkpoint

    with safe_output([output], overwrite, [checkpoint]) as (temporary,):
        info = import_checkpoint(checkpoint, temporary, classes, channels)
    count = len(info.label_set.names)
    kind = f"with {count} classes" if count else "encoder, for a recipe's init"
    order = info.normalisation.channels.upper()
    print(f"Wrote {output}: {info.architecture} {kind}; trained on {order}, stretched depth")
