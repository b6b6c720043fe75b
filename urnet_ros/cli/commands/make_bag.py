"""`urnet make-bag`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.data.recording import ReadOptions


@click.command()
@click.argument("source", type=shared.PATH)
@shared.output("The bag to write.")
@shared.split
@click.option(
    "--storage", type=click.Choice(["mcap", "sqlite3"], case_sensitive=False), default="mcap"
)
@shared.options_from(ReadOptions, "fps", "depth_scale")
@shared.overwrite
def command(
    source: Path, output: Path, split: str, storage: str, overwrite: bool, **given: Any
) -> None:
    """Turn a data set or a folder of images into a ROS 2 bag, with ground truth if it has any."""
    from urnet_ros.data.bags.bag_writers import write_camera
    from urnet_ros.data.sources import open_source

    recording = open_source(source, split, ReadOptions.pick(given))
    write_camera(recording, output, storage, overwrite)
    print(f"Wrote {recording.expected} frames to {output}")
