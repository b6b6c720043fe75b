"""`urnet adapt`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.data.recording import ReadOptions
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@click.argument("source", type=shared.PATH)
@shared.output("The weights file to write.")
@shared.options_from(ModelOptions, "model", "threads")
@click.option("--teacher", default="dinov2-b", show_default=True, help="The model to learn from.")
@click.option("--frames", type=click.IntRange(20, 20000), default=400, help="Most frames to use.")
@shared.recipe_settings
@shared.overwrite
@shared.reading
def command(
    source: Path,
    output: Path,
    model: str,
    teacher: str,
    frames: int,
    threads: int,
    settings: tuple[str, ...],
    overwrite: bool,
    **given: Any,
) -> None:
    """Tune a model to your building, from a bag or a folder of images without labels."""
    from urnet_ros.data.sources import open_recording
    from urnet_ros.training.acceleration import limit_threads
    from urnet_ros.training.distill.adapt import adapt
    from urnet_ros.training.recipe import load_recipe

    recording = open_recording(source, ReadOptions.pick(given))
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder; expected a name such as mine.safetensors")
    limit_threads(ModelOptions(threads=threads).threads)
    recipe = load_recipe("adapt", settings, init=model, distill={"teacher": teacher})
    teacher = recipe.distill.teacher if recipe.distill else teacher
    recording.inputs += input_files({}, recipe.init, teacher)
    result = adapt(recording, recipe, output, frames, overwrite, threads)
    print(f"Wrote {output}, tuned on {result.trained} frames.")
    print(f"Agreement with {teacher} on the last {result.held_out}, which it never saw:")
    for name, score in (("before", result.before), ("after", result.after)):
        print(f"  {name:6}  {score.pixel_accuracy:.1f}% of pixels, {score.miou:.1f} mIoU")
    if result.int8_note:
        print(result.int8_note)
