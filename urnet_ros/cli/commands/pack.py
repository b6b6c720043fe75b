"""`urnet pack`."""

from pathlib import Path

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@click.argument("recipe")
@shared.training_data
@shared.output("The job's folder.")
@click.option(
    "--part-size",
    type=click.FloatRange(0.01, 4000),
    default=32,
    show_default=True,
    help="The most megabytes in one file.",
)
@shared.recipe_settings
@shared.options_from(ModelOptions, "threads")
def command(
    recipe: str,
    data: Path,
    photos: Path | None,
    output: Path,
    part_size: float,
    settings: tuple[str, ...],
    threads: int,
) -> None:
    """Run a RECIPE's teacher, and pack the images with its outputs, to train on another machine.

    There, `urnet train RECIPE --data JOB` needs neither the teacher nor a network. The same
    command resumes a run that was stopped.
    """
    from urnet_ros.data.safe_output import check_apart
    from urnet_ros.training.acceleration import limit_threads
    from urnet_ros.training.distill.pack import pack
    from urnet_ros.training.recipe import load_recipe
    from urnet_ros.training.training_data import open_training_data

    plan = load_recipe(recipe, settings)
    limit_threads(ModelOptions(threads=threads).threads)
    check_apart(output, input_files({}, recipe, data, photos))
    job = pack(plan, open_training_data(data, photos), output, round(part_size * 1e6))
    megabytes = sum(part.size for part in job.parts) / 1e6
    print(f"Wrote {output}: {job.samples} images in {len(job.parts)} parts, {megabytes:.0f} MB")
