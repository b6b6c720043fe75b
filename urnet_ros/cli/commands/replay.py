"""`urnet replay`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.cli.tables import print_summary
from urnet_ros.data.recording import ReadOptions
from urnet_ros.runtime.model_options import StreamOptions


@click.command()
@click.argument("bag", type=shared.PATH)
@click.option(
    "--rate", type=click.FloatRange(0.001, 1000), default=1.0, help="Times the recorded speed."
)
@click.option("--wait", is_flag=True, help="Wait for each answer: drop nothing.")
@click.option(
    "--attach", metavar="NAMESPACE", help="Play into the node that runs there; start none."
)
@shared.results
@shared.reading
@shared.truth
@shared.stream
def command(
    bag: Path, attach: str | None, json_file: Path | None, report: Path | None, **given: Any
) -> None:
    """Play a bag into the live node, and score what it publishes, with delay and drops."""
    from urnet_ros.ros.installation import require_ros

    require_ros()
    from urnet_ros.data.bags.bag_recording import BagRecording
    from urnet_ros.data.bags.reader import Bag
    from urnet_ros.evaluation.report.result_files import result_files
    from urnet_ros.ros.clients.replay import Playback, node_parameters, replay
    from urnet_ros.ros.clients.session import client_session, node_session

    playback = Playback(StreamOptions.pick(given), given["rate"], given["wait"])
    recording = BagRecording(Bag(bag), ReadOptions.pick(given | {"find_truth": True}))
    recording.inputs += input_files(given)
    parameters = node_parameters(playback.model, given["threshold"])
    with result_files(json_file, report, given["overwrite"], recording.inputs) as save:
        with client_session(attach) if attach else node_session(parameters) as session:
            evaluation = replay(session, recording, playback)
        print_summary(evaluation.summary)
        save(evaluation)
