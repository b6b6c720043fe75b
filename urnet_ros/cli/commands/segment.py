"""`urnet segment`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.cli.tables import print_summary
from urnet_ros.data.recording import ReadOptions
from urnet_ros.labels.label_set import DEFAULT_MASK_CLASSES


@click.command()
@click.argument("source", type=shared.PATH)
@click.argument("depth_image", type=shared.PATH, required=False)
@shared.output("A folder, a bag or an .mp4.")
@click.option(
    "--format",
    type=click.Choice(["bag", "images", "video"], case_sensitive=False),
    help="Default: video for .mp4, a bag for a bag, otherwise images.",
)
@click.option(
    "--storage",
    type=click.Choice(["mcap", "sqlite3"], case_sensitive=False),
    help="Of a bag; default: the input's. Foxglove needs mcap for our own message types.",
)
@click.option(
    "--outputs", default="", help="Which of the node's outputs, such as labels,overlay,points."
)
@click.option(
    "--mask-classes", default=",".join(DEFAULT_MASK_CLASSES), help="The classes of the mask output."
)
@click.option("--keep-input", is_flag=True, help="Copy the input bag's topics too.")
@shared.overwrite
@shared.options_from(ReadOptions, "fps")
@shared.reading
@shared.stream
def command(
    source: Path, depth_image: Path | None, output: Path, format: str | None, **given: Any
) -> None:
    """Label a bag, a folder of images, or one colour image with its DEPTH_IMAGE."""
    from urnet_ros.data.folder_recording import open_pair
    from urnet_ros.data.labelling import Destination, default_format, label_recording
    from urnet_ros.data.sources import open_recording
    from urnet_ros.utils.allocator import reuse_buffers

    reuse_buffers()
    options = ReadOptions.pick(given)
    if depth_image and format not in (None, "images"):
        raise ValueError(f"--format is {format}, but one pair gives images")
    if depth_image:
        recording, kind = open_pair(source, depth_image, options), "pair"
    else:
        recording = open_recording(source, options)
        kind = format or ("bag" if given["storage"] else "") or default_format(recording, output)
    recording.inputs += input_files(given)
    names = _split(given["outputs"]), _split(given["mask_classes"])
    to = Destination(
        output, kind, *names, given["keep_input"], given["overwrite"], given["storage"] or ""
    )
    summary = label_recording(recording, partial(shared.open_stream, given), to)
    if not depth_image:
        print_summary(summary)
    print("Wrote", *to.targets)


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in names.split(",") if name.strip()))
