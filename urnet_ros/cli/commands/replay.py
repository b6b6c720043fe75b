"""`urnet replay`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import recording_options as options


@options.grouped(reading=options.READING | options.TRUTH, model=options.MODEL)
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
    *,
    reading: options.Values,
    model: options.Values,
) -> None:
    """Play a bag into the live node, and score what it publishes, with delay and drops."""
    from urnet_ros.ros.installation import require_ros

    require_ros()
    from urnet_ros.data.bags.bag_recording import BagRecording
    from urnet_ros.data.bags.reader import Bag
    from urnet_ros.data.recording import ReadOptions
    from urnet_ros.evaluation.report.result_files import result_files
    from urnet_ros.evaluation.report.summary_text import as_text
    from urnet_ros.ros.clients.replay import Playback, node_parameters, replay
    from urnet_ros.ros.clients.session import client_session, node_session

    playback = Playback(rate, wait, model["model"], model["label_set"])
    recording = BagRecording(Bag(bag), ReadOptions(**reading, find_truth=True))
    parameters = node_parameters(recording, model)
    with result_files(json, report, overwrite, recording.inputs) as save:
        with client_session(attach) if attach else node_session(parameters) as session:
            evaluation = replay(session, recording, playback)
        print(as_text(evaluation.summary))
        save(evaluation)
