"""`urnet demo`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import options


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, help="The picture to write.")
    ] = Path("demo.png"),
    model: options.Model = "urnet-t",
    backend: options.Backend = "auto",
    device: options.Device = "auto",
    threads: options.Threads = 0,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to measure the rate.")] = 5.0,
) -> None:
    """Label a sample frame through the real node, and save a picture of the result."""
    from urnet_ros.ros.installation import require_ros

    require_ros()
    from urnet_ros.data.demo_frame import demo_frame
    from urnet_ros.data.images import write_image
    from urnet_ros.ros.clients.demo import run_demo

    rgb, depth, _ = demo_frame()
    parameters = {"model": model, "backend": backend, "device": device, "threads": threads}
    demo = run_demo(rgb, depth, parameters, seconds)
    output.parent.mkdir(parents=True, exist_ok=True)
    write_image(output, demo.picture)
    size = f"{rgb.shape[1]}x{rgb.shape[0]}"
    typer.echo(f"Back end: {demo.backend}")
    typer.echo(f"Rate: {demo.rate:.1f} frames/s labelled, of {demo.sent_rate:.1f} sent at {size}")
    typer.echo(f"Picture: {output}")
