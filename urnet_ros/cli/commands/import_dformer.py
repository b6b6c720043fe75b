"""`urnet import-dformer`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from urnet_ros.cli.recording_options import Overwrite


def command(
    checkpoint: Annotated[
        Path, typer.Argument(help="The authors' .pth file.", exists=True, dir_okay=False)
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .safetensors file to write.")],
    classes: Annotated[
        Path | None, typer.Option(help="A class list, if not NYUv2's 40 or SUN RGB-D's 37.")
    ] = None,
    channels: Annotated[
        Literal["rgb", "bgr"] | None,
        typer.Option(help="The order it was trained on; default: as the authors' loader."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn a checkpoint by DFormerv2's authors into a weights file."""
    from urnet_ros.data.safe_output import staged
    from urnet_ros.papers.dformer_import import import_checkpoint

    with staged([output], overwrite, [checkpoint]) as (draft,):
        info = import_checkpoint(checkpoint, draft, classes, channels)
    count = len(info.label_set.names)
    kind = f"with {count} classes" if count else "encoder, for a recipe's init"
    order = info.normalisation.channels.upper()
    typer.echo(f"Wrote {output}: {info.architecture} {kind}; trained on {order}, stretched depth")
