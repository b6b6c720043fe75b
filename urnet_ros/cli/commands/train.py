"""`urnet train`."""

from pathlib import Path
from typing import Annotated

import typer

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in minutes=10."),
]


def command(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe's name, or a YAML file.")],
    data: Annotated[Path, typer.Option(help="A labelled data set.", exists=True)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")],
    photos: Annotated[
        Path | None,
        typer.Option(help="Unlabelled photographs to distil on.", exists=True, file_okay=False),
    ] = None,
    settings: Settings = None,
) -> None:
    """Train a model as a recipe says. The same command resumes a run that was stopped."""
    from urnet_ros.data.layouts import has_split, open_dataset
    from urnet_ros.training.distill.photos import open_photos
    from urnet_ros.training.loop import train
    from urnet_ros.training.recipe import load_recipe

    plan = load_recipe(recipe, settings or ())
    labelled = open_dataset(data, "train")
    unlabelled = open_photos(photos, labelled.label_set) if photos else None
    validation = open_dataset(data, "val") if has_split(data, "val") else None
    typer.echo(f"Wrote {train(plan, output, labelled, unlabelled, validation)}")
