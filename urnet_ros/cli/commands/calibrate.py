"""`urnet calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import recording_options as options


def command(
    model: Annotated[str, typer.Argument(help="A weights file, or a shipped model's name.")],
    source: Annotated[
        Path, typer.Argument(help="A bag, a folder of images, or a data set (its training split).")
    ],
    color: options.Color = None,
    depth: options.Depth = None,
    depth_scale: options.DepthScale = None,
) -> None:
    """Let a model run in int8 on x86 CPUs, by a small file beside its weights. Needs no labels."""
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.data.sources import open_source
    from urnet_ros.evaluation.int8_calibration import calibrate

    reading = ReadOptions(color=color, depth=depth, depth_scale=depth_scale)
    path, agreement = calibrate(model, open_source(source, "train", reading))
    print(f"{path}: int8 keeps {agreement:.1%} of float32's labels, and is now the CPU's default")
