"""`urnet teach`."""

import re
from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.data.recording import ReadOptions
from urnet_ros.runtime.model_options import DEFAULT_MODEL, ModelOptions, StreamOptions


@click.command()
@click.argument("source", type=shared.PATH)
@shared.output("The weights file to write; with --pick, a folder.")
@click.option("--words", multiple=True, help='New classes by name, as in "cable, stairs".')
@click.option(
    "--marks", type=shared.EXISTING_PATH, help="A file or folder from LabelMe, COCO, CVAT or YOLO."
)
@click.option(
    "--pick",
    type=click.IntRange(1, 500),
    metavar="N",
    help="Only write the N most varied frames, to mark.",
)
@click.option("--from-scratch", is_flag=True, help="Start from none of our weights.")
@click.option("--label-set", default="", help="From scratch: take the classes of this label set.")
@click.option("--frames", type=click.IntRange(1, 5000), default=200, help="Most frames to use.")
@shared.options_from(StreamOptions, "model", "threads", "rotation")
@shared.recipe_settings
@shared.overwrite
@shared.reading
def command(
    source: Path, output: Path, marks: Path | None, pick: int | None, overwrite: bool, **given: Any
) -> None:
    """Teach a model new classes on a bag or a folder, from words or a few marked frames.

    The same command resumes a run that was stopped.
    """
    from urnet_ros.data.sources import open_recording

    words = [" ".join(x.split()) for text in given["words"] for x in re.split(r"[,;\n]", text)]
    words, is_scratch = list(filter(None, words)), given["from_scratch"]
    if bool(pick) == bool(words or marks or given["label_set"]):
        raise ValueError("expected --words or --marks; or else --pick N, for frames to mark")
    if given["label_set"] and not is_scratch:
        raise ValueError("--label-set needs --from-scratch; otherwise, give it to the node")
    if is_scratch and given["model"] != DEFAULT_MODEL:
        raise ValueError("--from-scratch starts from no model; drop --model")
    recording = open_recording(source, ReadOptions.pick(given))
    recording.inputs += input_files(given, marks)
    if pick:
        from urnet_ros.training.teach.varied_frames import write_varied_frames

        count = write_varied_frames(recording, pick, given["frames"], output, overwrite)
        print(f"Wrote {count} frames to {output}. Mark them, and pass that folder as --marks.")
        return
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder; expected a name such as mine.safetensors")

    from urnet_ros.cli.tables import print_review
    from urnet_ros.training.acceleration import limit_threads
    from urnet_ros.training.teach.teaching import TeachOptions, sheet_path, teach

    limit_threads(ModelOptions(threads=given["threads"]).threads)
    rotation = StreamOptions(rotation=given["rotation"]).rotation
    start = None if is_scratch else given["model"]
    options = TeachOptions(
        start, words, marks, given["label_set"], given["frames"], given["settings"], rotation
    )
    print_review(teach(recording, options, output, overwrite))
    print(f"Wrote {output}. Look at {sheet_path(output)} to see what it finds.")
