"""`urnet calibrate`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.data.recording import ReadOptions


@click.command()
@click.argument("model")
@click.argument("source", type=shared.PATH)
@shared.options_from(ReadOptions, "color", "depth", "depth_scale")
@shared.overwrite
def command(model: str, source: Path, overwrite: bool, **given: Any) -> None:
    """Let a model run in int8 on x86 CPUs, by a small file beside its weights.

    SOURCE is a bag, a folder of images, or a data set (its training split). It needs no labels.
    """
    from urnet_ros.data.sources import open_source
    from urnet_ros.evaluation.int8_calibration import calibrate

    recording = open_source(source, "train", ReadOptions.pick(given))
    path, agreement = calibrate(model, recording, overwrite)
    print(f"{path}: int8 keeps {agreement:.1%} of float32's labels, and is now the CPU's default")
