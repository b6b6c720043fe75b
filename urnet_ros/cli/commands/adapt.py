"""`urnet adapt`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import options
from urnet_ros.cli import recording_options as read
from urnet_ros.cli.commands.train import Settings


@read.grouped(reading=read.READING)
def command(
    source: Annotated[Path, typer.Argument(help="A bag, or a folder of colour and depth images.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The weights file to write.")],
    model: options.Model = "urnet-t",
    teacher: Annotated[str, typer.Option(help="The model to learn from.")] = "dinov2-b",
    frames: Annotated[int, typer.Option(min=20, max=20000, help="Most frames to use.")] = 400,
    settings: Settings = None,
    overwrite: read.Overwrite = False,
    *,
    reading: read.Values,
) -> None:
    """Tune a model to your building, from a recording without labels."""
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.data.safe_output import check_free
    from urnet_ros.data.sources import open_recording
    from urnet_ros.training.distill.adapt import adapt
    from urnet_ros.training.recipe import load_recipe

    recording = open_recording(source, ReadOptions(**reading))
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder; expected a name such as mine.safetensors")
    check_free(output, overwrite, recording.inputs)
    recipe = load_recipe("adapt", settings or (), init=model, distill={"teacher": teacher})
    folder = output.with_name(f"{output.name}.unfinished")  # A stopped run resumes from here.
    result = adapt(recording, recipe, folder, frames)
    result.weights.replace(output)
    shutil.rmtree(folder)
    typer.echo(f"Wrote {output}, tuned on {result.trained} frames.")
    typer.echo(f"Agreement with {teacher} on the last {result.held_out}, which it never saw:")
    for name, score in (("before", result.before), ("after", result.after)):
        typer.echo(f"  {name:6}  {score.pixel_accuracy:.1f}% of pixels, {score.miou:.1f} mIoU")
