"""`urnet segment`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from urnet_ros.cli import options as model_options
from urnet_ros.cli import recording_options as options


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
    color: options.Color = None,
    depth: options.Depth = None,
    color_info: options.ColorInfo = None,
    depth_info: options.DepthInfo = None,
    depth_scale: options.DepthScale = None,
    max_stamp_gap: options.MaxStampGap = None,
    depth_stamp_offset: options.DepthStampOffset = 0.0,
    skip_bad_frames: options.SkipBadFrames = False,
    fps: options.Fps = 30.0,
    model: model_options.Model = "urnet-t",
    backend: model_options.Backend = "auto",
    device: model_options.Device = "auto",
    precision: model_options.Precision = "auto",
    threads: model_options.Threads = 0,
    input_size: model_options.InputSize = None,
    label_set: model_options.LabelSetName = None,
    threshold: model_options.Threshold = 0.0,
) -> None:
    """Label one colour and depth image, a folder of them, or a bag."""
    from urnet_ros.data.files import open_pair
    from urnet_ros.data.labelling import Destination, default_format, label_recording
    from urnet_ros.data.recording import Reading
    from urnet_ros.data.sources import open_recording
    from urnet_ros.evaluation.text import as_text

    reading = Reading(
        color=color,
        depth=depth,
        color_info=color_info,
        depth_info=depth_info,
        depth_scale=depth_scale,
        max_stamp_gap=max_stamp_gap,
        depth_stamp_offset=depth_stamp_offset,
        skip_bad_frames=skip_bad_frames,
        fps=fps,
    )
    if depth_image:
        recording, kind = open_pair(source, depth_image, reading), "pair"
    else:
        recording = open_recording(source, reading)
        kind = format or default_format(recording, output)
    to = Destination(output, kind, _split(outputs), _split(mask_classes), keep_input, overwrite)
    settings = (model, backend, device, precision, threads, input_size, label_set, threshold)
    summary = label_recording(recording, partial(model_options.open_segmenter, *settings), to)
    if not depth_image:
        print(as_text(summary))
    print("wrote", *to.targets)


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in names.split(",") if name.strip()))
