"""Options that several commands have, as click decorators."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import urnet_ros
from urnet_ros.data.recording import ReadOptions
from urnet_ros.runtime.model_options import StreamOptions
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.utils.options import Options

if TYPE_CHECKING:
    from urnet_ros.stream.camera_stream import CameraStream

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
EXISTING_PATH = click.Path(path_type=Path, exists=True)


def combined(*decorators: Decorator) -> Decorator:
    """Apply several options as one, in this order in the help."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_from(cls: type[Options], *names: str) -> Decorator:
    """An option for each named field of `cls`, or for all. `cls.pick` validates their values."""
    options = []
    for field in (x for x in fields(cls) if x.name in names or not names):
        rules, flag = field.metadata, f"--{field.name.replace('_', '-')}"
        form: dict[str, Any] = (
            {"is_flag": True} if rules["kind"] is bool else {"type": rules["kind"]}
        )
        if items := rules.get("items"):
            form |= {"nargs": len(items), "metavar": " ".join(items).upper()}
        if choices := rules.get("choices"):
            form["metavar"] = "|".join(map(str, choices))
        shown = bool(field.default) and not items
        options.append(
            click.option(
                flag, default=field.default, show_default=shown, help=rules["description"], **form
            )
        )
    return combined(*options)


def output(description: str, default: str | None = None, **kinds: Any) -> Decorator:
    """-o, which is required unless it has a default."""
    form: dict[str, Any] = (
        {"default": default, "show_default": True} if default else {"required": True}
    )
    return click.option(
        "--output", "-o", type=click.Path(path_type=Path, **kinds), help=description, **form
    )


overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
json_file = click.option("--json", "json_file", type=PATH, help="Write the figures to this file.")
results = combined(
    json_file,
    click.option("--report", type=PATH, help="Write an HTML page with plots to this file."),
    overwrite,
)
split = click.option("--split", default="val", show_default=True, help="The split of a data set.")
training_data = combined(
    click.option(
        "--data", type=EXISTING_PATH, required=True, help="A labelled data set, or a packed job."
    ),
    click.option(
        "--photos", type=EXISTING_PATH, help="A folder of unlabelled photographs to distil on."
    ),
)
recipe_settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the recipe, as in minutes=10.",
)
image_pair = combined(click.argument("rgb", type=PATH), click.argument("depth", type=PATH))
reading = options_from(
    ReadOptions,
    *("color", "depth", "color_info", "depth_info", "camera_matrix", "depth_scale"),
    *("max_stamp_gap", "depth_stamp_offset", "skip_bad_frames"),
)
truth = options_from(ReadOptions, "truth", "truth_classes", "ignore_id")
stream = combined(
    options_from(StreamOptions),
    options_from(SpatialOptions),
    click.option("--threshold", default=0.0, help="Less confident pixels (0 to 1) are unlabelled."),
)


def open_stream(given: Mapping[str, Any]) -> "CameraStream":
    """Build the stream that the `stream` options describe; only now does torch load."""
    return urnet_ros.CameraStream(
        threshold=given["threshold"],
        **asdict(StreamOptions.pick(given)),
        **asdict(SpatialOptions.pick(given)),
    )
