"""`urnet segment`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from urnet_ros.cli import recording_options as options
from urnet_ros.cli.options import open_segmenter


@options.grouped(reading=options.READING, model=options.MODEL)
def command(
    source: Annotated[Path, typer.Argument(help="A bag, a folder of images, or a colour image.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, a bag or an .mp4.")],
    depth_image: Annotated[Path | None, typer.Argument(help="The colour image's depth.")] = None,
    format: Annotated[
        Literal["bag", "images", "video"] | None,
        typer.Option(help="Default: video for .mp4, a bag for a bag, otherwise images."),
    ] = None,
    outputs: Annotated[
        str, typer.Option(help="Which of the node's outputs, such as labels,overlay,points.")
    ] = "",
    mask_classes: Annotated[str, typer.Option(help="The classes of the mask output.")] = "person",
    keep_input: Annotated[bool, typer.Option(help="Copy the input bag's topics too.")] = False,
    overwrite: options.Overwrite = False,
    fps: options.Fps = 30.0,
    *,
    reading: options.Values,
    model: options.Values,
) -> None:
    """Label one colour and depth image, a folder of them, or a bag."""
    from urnet_ros.data.folder_recording import open_pair
    from urnet_ros.data.labelling import Destination, default_format, label_recording
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.data.sources import open_recording
    from urnet_ros.evaluation.report.summary_text import as_text
    from urnet_ros.utils.allocator import reuse_buffers

    reuse_buffers()
    settings = ReadOptions(**reading, fps=fps)
    if depth_image and format not in (None, "images"):
        raise ValueError(f"--format is {format}, but one pair gives images")
    if depth_image:
        recording, kind = open_pair(source, depth_image, settings), "pair"
    else:
        recording = open_recording(source, settings)
        kind = format or default_format(recording, output)
    to = Destination(output, kind, _split(outputs), _split(mask_classes), keep_input, overwrite)
    summary = label_recording(recording, partial(open_segmenter, **model), to)
    if not depth_image:
        print(as_text(summary))
    print("wrote", *to.targets)


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in names.split(",") if name.strip()))
