"""`urnet train`."""

from pathlib import Path

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@click.argument("recipe")
@shared.training_data
@shared.output("The run's folder.")
@shared.recipe_settings
@shared.options_from(ModelOptions, "threads")
def command(
    recipe: str,
    data: Path,
    output: Path,
    photos: Path | None,
    settings: tuple[str, ...],
    threads: int,
) -> None:
    """Train a model as a RECIPE says: a shipped one's name, or a YAML file.

    The same command resumes a run that was stopped.
    """
    from urnet_ros.data.safe_output import check_apart
    from urnet_ros.training.acceleration import limit_threads
    from urnet_ros.training.loop import CACHE, CHECKPOINT, LATEST, MODEL, train
    from urnet_ros.training.recipe import load_recipe
    from urnet_ros.training.training_data import open_training_data

    plan = load_recipe(recipe, settings)
    limit_threads(ModelOptions(threads=threads).threads)
    teacher = plan.distill.teacher if plan.distill else None
    inputs = input_files({}, recipe, data, photos, plan.init, teacher)
    for name in (CACHE, CHECKPOINT, LATEST, MODEL):
        check_apart(output / name, inputs)
    sets = open_training_data(data, photos)
    print(f"Wrote {train(plan, output, sets.labelled, sets.photos, sets.validation, print)}")
