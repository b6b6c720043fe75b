"""The options of every command that reads a bag or a folder of images."""

from pathlib import Path
from typing import Annotated

import typer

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
