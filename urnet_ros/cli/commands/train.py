"""`urnet train`."""

from pathlib import Path

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@click.argument("recipe")
@click.option("--data", type=shared.EXISTING_PATH, required=True, help="A labelled data set.")
@shared.output("The run's folder.")
@click.option(
    "--photos", type=shared.EXISTING_PATH, help="A folder of unlabelled photographs to distil on."
)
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
    from urnet_ros.data.layouts import has_split, open_dataset
    from urnet_ros.data.safe_output import check_apart
    from urnet_ros.training.acceleration import limit_threads
    from urnet_ros.training.distill.photos import open_photos
    from urnet_ros.training.loop import CACHE, CHECKPOINT, LATEST, MODEL, train
    from urnet_ros.training.recipe import load_recipe

    plan = load_recipe(recipe, settings)
    limit_threads(ModelOptions(threads=threads).threads)
    teacher = plan.distill.teacher if plan.distill else None
    inputs = input_files({}, recipe, data, photos, plan.init, teacher)
    for name in (CACHE, CHECKPOINT, LATEST, MODEL):
        check_apart(output / name, inputs)
    labelled = open_dataset(data, "train")
    unlabelled = open_photos(photos, labelled.label_set) if photos else None
    validation = open_dataset(data, "val") if has_split(data, "val") else None
    print(f"Wrote {train(plan, output, labelled, unlabelled, validation, print)}")
