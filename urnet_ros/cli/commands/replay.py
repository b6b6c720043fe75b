"""`urnet replay`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import options as model_options
from urnet_ros.cli import recording_options as options


def command(
    bag: Annotated[Path, typer.Argument(help="The bag to play.")],
    rate: Annotated[float, typer.Option(help="Times the recorded speed.")] = 1.0,
    wait: Annotated[bool, typer.Option(help="Wait for each answer: drop nothing.")] = False,
    attach: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE", help="Play into the node that runs there; start none."),
    ] = None,
    json: options.Json = None,
    report: options.Report = None,
    overwrite: options.Overwrite = False,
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
    """Play a bag into the live node, and score what it publishes, with delay and drops."""
    from urnet_ros.ros.installation import require_ros

    require_ros()
    from urnet_ros.data.bags.reader import Bag
    from urnet_ros.data.bags.recording import BagRecording
    from urnet_ros.data.recording import Reading
    from urnet_ros.evaluation.results import result_files
    from urnet_ros.evaluation.text import as_text
    from urnet_ros.ros.process import client_session, node_session
    from urnet_ros.ros.replay import Playback, replay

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
    playback = Playback(rate, wait, model, label_set)
    recording = BagRecording(Bag(bag), reading)
    parameters = {
        "use_sim_time": True,
        "model": model,
        "backend": backend,
        "device": device,
        "precision": precision,
        "threads": threads,
        "input_size": input_size or (0, 0),
        "label_set": label_set or "",
        "confidence_threshold": threshold,
        "max_stamp_gap": recording.max_stamp_gap,
        "depth_stamp_offset": depth_stamp_offset,
    }
    with result_files(json, report, overwrite, recording.inputs) as save:
        with client_session(attach) if attach else node_session(parameters) as session:
            evaluation = replay(session, recording, playback)
        print(as_text(evaluation.summary))
        save(evaluation)
