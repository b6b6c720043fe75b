"""`urnet demo`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.runtime.model_options import StreamOptions


@click.command()
@shared.output("The picture to write.", "demo.png", dir_okay=False)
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
    from urnet_ros.ros.clients.demo import run_demo

    frame = demo_frame()
    demo = run_demo(frame, parameters, seconds)
    output.parent.mkdir(parents=True, exist_ok=True)
    write_image(output, demo.picture)
    size = f"{frame.rgb.shape[1]}x{frame.rgb.shape[0]}"
    print(f"Back end: {demo.backend}")
    print(f"Rate: {demo.rate:.1f} frames/s labelled, of {demo.sent_rate:.1f} sent at {size}")
    print(f"Picture: {output}")
