"""`urnet eval`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.cli.tables import print_summary
from urnet_ros.data.recording import ReadOptions


@click.command()
@click.argument("source", type=shared.PATH)
@click.option("--compare", help="A second model, for agreement.")
@click.option("--multi-scale", is_flag=True, help="Average over the papers' scales.")
@click.option("--flip", is_flag=True, help="Average with the mirror image.")
@click.option(
    "--holes",
    type=shared.PATH,
    multiple=True,
    help="Cut in the holes of this folder's real depth images; may be repeated.",
)
@click.option("--no-depth", is_flag=True, help="Score on colour alone.")
@shared.results
@shared.split
@shared.reading
@shared.truth
@shared.stream
def command(
    source: Path, compare: str | None, json_file: Path | None, report: Path | None, **given: Any
) -> None:
    """Score a model on a data set, a bag or a folder of images, with or without ground truth."""
    from urnet_ros import Segmenter
    from urnet_ros.data.sources import open_source
    from urnet_ros.evaluation.evaluate import EvalOptions, evaluate
    from urnet_ros.evaluation.report.result_files import result_files
    from urnet_ros.utils.allocator import reuse_buffers

    reuse_buffers()
    recording = open_source(source, given["split"], ReadOptions.pick(given | {"find_truth": True}))
    recording.inputs += input_files(given, compare, *given["holes"])
    options = EvalOptions(given["multi_scale"], given["flip"], given["holes"], given["no_depth"])
    engine = {key: given[key] for key in ("backend", "device", "threads")}
    with result_files(json_file, report, given["overwrite"], recording.inputs) as save:
        stream = shared.open_stream(given)
        second = Segmenter(compare, **engine) if compare else None
        evaluation = evaluate(recording, stream, options, second)
        print_summary(evaluation.summary)
        save(evaluation)
