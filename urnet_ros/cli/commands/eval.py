"""`urnet eval`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import recording_options as options
from urnet_ros.cli.options import open_segmenter


@options.grouped(reading=options.READING | options.TRUTH, model=options.MODEL)
def command(
    source: Annotated[Path, typer.Argument(help="A data set, a bag or a folder of images.")],
    compare: Annotated[str | None, typer.Option(help="A second model, for agreement.")] = None,
    multi_scale: Annotated[bool, typer.Option(help="Average over the papers' scales.")] = False,
    flip: Annotated[bool, typer.Option(help="Average with the mirror image.")] = False,
    holes: Annotated[
        list[Path] | None,
        typer.Option(help="Cut in the holes of this folder's real depth images; may be repeated."),
    ] = None,
    no_depth: Annotated[bool, typer.Option("--no-depth", help="Score on colour alone.")] = False,
    json: options.Json = None,
    report: options.Report = None,
    overwrite: options.Overwrite = False,
    split: options.Split = "val",
    *,
    reading: options.Values,
    model: options.Values,
) -> None:
    """Score a model on a data set or a recording, with or without ground truth."""
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.data.sources import open_source
    from urnet_ros.evaluation.evaluate import EvalOptions, evaluate
    from urnet_ros.evaluation.report.result_files import result_files
    from urnet_ros.evaluation.report.summary_text import as_text
    from urnet_ros.utils.allocator import reuse_buffers

    reuse_buffers()
    recording = open_source(source, split, ReadOptions(**reading, find_truth=True))
    protocol = EvalOptions(multi_scale, flip, holes or (), no_depth)
    engine = {key: model[key] for key in ("backend", "device", "threads")}
    with result_files(json, report, overwrite, recording.inputs) as save:
        segmenter = open_segmenter(**model)
        second = open_segmenter(compare, **engine) if compare else None
        evaluation = evaluate(recording, segmenter, protocol, second)
        print(as_text(evaluation.summary))
        save(evaluation)
