"""`urnet eval`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import options as model_options
from urnet_ros.cli import recording_options as options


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
    truth: options.Truth = None,
    truth_classes: options.TruthClasses = None,
    ignore_id: options.IgnoreId = 255,
    color: options.Color = None,
    depth: options.Depth = None,
    color_info: options.ColorInfo = None,
    depth_info: options.DepthInfo = None,
    depth_scale: options.DepthScale = None,
    max_stamp_gap: options.MaxStampGap = None,
    depth_stamp_offset: options.DepthStampOffset = 0.0,
    skip_bad_frames: options.SkipBadFrames = False,
    model: model_options.Model = "urnet-t",
    backend: model_options.Backend = "auto",
    device: model_options.Device = "auto",
    precision: model_options.Precision = "auto",
    threads: model_options.Threads = 0,
    input_size: model_options.InputSize = None,
    label_set: model_options.LabelSetName = None,
    threshold: model_options.Threshold = 0.0,
) -> None:
    """Score a model on a data set or a recording, with or without ground truth."""
    from urnet_ros.data.recording import Reading
    from urnet_ros.data.sources import open_source
    from urnet_ros.evaluation.evaluate import Protocol, evaluate
    from urnet_ros.evaluation.results import result_files
    from urnet_ros.evaluation.text import as_text

    reading = Reading(
        color=color,
        depth=depth,
        color_info=color_info,
        depth_info=depth_info,
        truth=truth,
        find_truth=True,
        truth_classes=truth_classes,
        ignore_id=ignore_id,
        depth_scale=depth_scale,
        max_stamp_gap=max_stamp_gap,
        depth_stamp_offset=depth_stamp_offset,
        skip_bad_frames=skip_bad_frames,
    )
    recording = open_source(source, split, reading)
    protocol = Protocol(multi_scale, flip, holes or (), no_depth)
    open_segmenter = model_options.open_segmenter
    with result_files(json, report, overwrite, recording.inputs) as save:
        segmenter = open_segmenter(
            model, backend, device, precision, threads, input_size, label_set, threshold
        )
        second = open_segmenter(compare, backend, device, threads=threads) if compare else None
        evaluation = evaluate(recording, segmenter, protocol, second)
        print(as_text(evaluation.summary))
        save(evaluation)
