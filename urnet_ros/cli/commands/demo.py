"""`urnet demo`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import StreamOptions


@click.command()
@shared.output(
    "The picture to write. That of an earlier demo is replaced.", "demo.png", dir_okay=False
)
@shared.options_from(StreamOptions, "model", "guide", "backend", "device", "threads")
@click.option(
    "--seconds", type=click.FloatRange(0.1), default=5.0, help="How long to measure the rate."
)
def command(output: Path, seconds: float, **parameters: Any) -> None:
    """Label a sample frame through the real node, and save a picture of the result."""
    from urnet_ros.ros.installation import require_ros

    require_ros()
    from urnet_ros.data.demo_frame import demo_frame
    from urnet_ros.data.images import write_image
    from urnet_ros.data.safe_output import safe_output
    from urnet_ros.ros.clients.demo import run_demo

    frame = demo_frame()
    with safe_output([output], "the demo's picture", True, input_files(parameters)) as (temporary,):
        demo = run_demo(frame, parameters, seconds)
        write_image(temporary, demo.picture)
    size = f"{frame.rgb.shape[1]}x{frame.rgb.shape[0]}"
    print(f"Back end: {demo.backend}")
    print(f"Rate: {demo.rate:.1f} frames/s labelled, of {demo.sent_rate:.1f} sent at {size}")
    print(f"Picture: {output}")
