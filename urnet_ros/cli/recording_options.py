"""The options of every command that reads a bag or a folder of images."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from urnet_ros.cli import options

_INPUT = "Reading a recording"
_RESULTS = "Results"


def _option(text: str, panel: str = _INPUT) -> typer.models.OptionInfo:
    return typer.Option(help=text, rich_help_panel=panel, show_default=False)


Color = Annotated[str | None, _option("The colour topic, or subfolder.")]
Depth = Annotated[str | None, _option("The depth topic, or subfolder.")]
ColorInfo = Annotated[str | None, _option("The colour camera_info topic.")]
DepthInfo = Annotated[str | None, _option("The depth camera_info topic.")]
Truth = Annotated[str | None, _option("The topic of ground-truth labels; 'none' ignores it.")]
DepthScale = Annotated[float | None, _option("Metres per depth unit, such as 0.0002 for TUM.")]
MaxStampGap = Annotated[float | None, _option("Largest gap between a pair's stamps, in seconds.")]
DepthStampOffset = Annotated[float, _option("Seconds by which depth is stamped after colour.")]
SkipBadFrames = Annotated[bool, _option("Count frames that cannot be decoded, and go on.")]
Fps = Annotated[float, _option("The frame rate of images that have no stamps (30).")]
Split = Annotated[str, _option("The split of a data set (val).")]
TruthClasses = Annotated[Path | None, _option("A list of the truth's classes, one a line.")]
IgnoreId = Annotated[
    int,
    typer.Option(min=-1, max=65535, help="The truth's unlabelled id.", rich_help_panel=_INPUT),
]

Json = Annotated[Path | None, _option("Write the figures to this JSON file.", _RESULTS)]
Report = Annotated[Path | None, _option("Write an HTML page with plots to this file.", _RESULTS)]
Overwrite = Annotated[bool, _option("Replace outputs that exist.", _RESULTS)]

Group = dict[str, tuple[Any, Any]]  # each option's annotation and default
Values = dict[str, Any]

# The keywords of `ReadOptions`, and of `Segmenter`.
READING: Group = {
    "color": (Color, None),
    "depth": (Depth, None),
    "color_info": (ColorInfo, None),
    "depth_info": (DepthInfo, None),
    "depth_scale": (DepthScale, None),
    "max_stamp_gap": (MaxStampGap, None),
    "depth_stamp_offset": (DepthStampOffset, 0.0),
    "skip_bad_frames": (SkipBadFrames, False),
}
TRUTH: Group = {
    "truth": (Truth, None),
    "truth_classes": (TruthClasses, None),
    "ignore_id": (IgnoreId, 255),
}
MODEL: Group = {
    "model": (options.Model, "urnet-t"),
    "backend": (options.Backend, "auto"),
    "device": (options.Device, "auto"),
    "precision": (options.Precision, "auto"),
    "threads": (options.Threads, 0),
    "input_size": (options.InputSize, None),
    "label_set": (options.LabelSetName, None),
    "threshold": (options.Threshold, 0.0),
}


def grouped(**groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command whole groups of options; it gets each group's values as one dict."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def gather(**given: Any) -> None:
            values = {
                name: {key: given.pop(key) for key in group} for name, group in groups.items()
            }
            command(**given, **values)

        own = [x for x in inspect.signature(command).parameters.values() if x.name not in groups]
        shared = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for group in groups.values()
            for key, (kind, default) in group.items()
        ]
        gather.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        gather.__annotations__ = {x.name: x.annotation for x in own + shared}
        return gather

    return decorate
