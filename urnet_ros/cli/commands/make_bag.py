"""`urnet make-bag`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from urnet_ros.cli import recording_options as options


def command(
    source: Annotated[Path, typer.Argument(help="A data set, or a folder of images.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bag to write.")],
    split: options.Split = "val",
    storage: Annotated[Literal["mcap", "sqlite3"], typer.Option(help="Its storage.")] = "mcap",
    fps: options.Fps = 30.0,
    depth_scale: options.DepthScale = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a data set into a ROS 2 bag with colour, depth and ground-truth topics."""
    from urnet_ros.data.bags.bag_writers import write_camera
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.data.sources import open_source

    recording = open_source(source, split, ReadOptions(fps=fps, depth_scale=depth_scale))
    write_camera(recording, output, storage, overwrite)
    print(f"wrote {recording.expected} frames to {output}")
