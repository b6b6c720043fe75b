"""Why nothing is published, or less than should be, and what to do about it."""

import math
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from urnet_ros.camera.camera_setup import Remedies
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.pairing import SECOND, InputQueue, Pairer

SILENCE_TIMEOUT = 2.0
"""Seconds of silence before it counts as a fault: enough for DDS discovery."""

_ALIGN = (
    "Turn on the driver's alignment (RealSense: align_depth.enable:=true; "
    "Orbbec: depth_registration:=true) and remap depth/image to the aligned topic."
)
REMEDIES = Remedies(
    alignment=f"{_ALIGN} Or give the node both camera_info topics and /tf_static, with tf2_msgs "
    "installed.",
    depth_scale="Set depth_scale to the metres in one unit.",
)
_TRANSPORT = (
    "With Fast DDS, give the camera driver the profile config/fastdds_shm.xml; "
    "over a network, use the compressed transports."
)
_STUCK_AFTER = 3  # frames with one stamp
_LOST_SHARE = 0.2
_LISTED_TOPICS = 20


class PublisherInfo(NamedTuple):
    """One publisher's message type and QoS."""

    type: str
    reliable: bool


class TopicStatus(NamedTuple):
    """One input topic as it stands, with the seconds since its last message."""

    role: str  # "color" or "depth"
    topic: str
    type: str
    reliable: bool
    publishers: Sequence[PublisherInfo]
    silence: float
    info_silence: float  # of the camera_info beside it
    publisher_age: float = math.inf


def diagnose(
    statuses: Sequence[TopicStatus],
    pairer: Pairer,
    pair_silence: float,
    image_topics: Sequence[str],
) -> list[Diagnostic]:
    """Examine the colour and the depth topic, then their stamps."""
    if silent := [status for status in statuses if status.silence > SILENCE_TIMEOUT]:
        # A driver advertises its topics a moment before it sends its first frame.
        overdue = (x for x in silent if not x.publishers or x.publisher_age > SILENCE_TIMEOUT)
        return [_diagnose_silence(status, image_topics) for status in overdue]
    streams = list(zip(statuses, (pairer.color, pairer.depth), strict=True))
    if stuck := [
        _diagnose_stuck_stamps(status, s) for status, s in streams if s.repeats >= _STUCK_AFTER
    ]:
        return stuck
    lost = [_diagnose_losses(status, s) for status, s in streams if s.lost_share() > _LOST_SHARE]
    diagnostics = [*_diagnose_offset(pairer, pair_silence), *lost]
    # A stream that has just fallen silent gets its own diagnostic in a moment.
    both_flow = all(status.silence < SILENCE_TIMEOUT / 2 for status in statuses)
    if (
        both_flow
        and pair_silence > SILENCE_TIMEOUT
        and not any(found.is_error for found in diagnostics)
    ):
        detail = f"colour and depth arrive, but never with close enough stamps. {_TRANSPORT}"
        diagnostics.append(Diagnostic("No pairs", detail))
    return diagnostics


def _diagnose_silence(status: TopicStatus, image_topics: Sequence[str]) -> Diagnostic:
    topic = f"the {status.role} topic {status.topic}"
    publishers = [x for x in status.publishers if x.type == status.type]
    if not status.publishers:
        return _no_publisher(status, image_topics)
    if not publishers:
        return Diagnostic(
            "Wrong type",
            f"{topic} carries {status.publishers[0].type}; expected {status.type}. "
            f"Remap {status.role}/image, or set {status.role}_transport.",
        )
    if status.reliable and not any(x.reliable for x in publishers):
        return Diagnostic(
            "QoS mismatch",
            f"{topic} is published best effort, but the node asks for reliable. "
            "Set reliability:=auto.",
        )
    if status.info_silence < SILENCE_TIMEOUT:
        return Diagnostic(
            "Frames lost in transport",
            f"camera info arrives, but no image does on {topic}. {_TRANSPORT}",
        )
    return Diagnostic(
        "No frames",
        f"{topic} has a publisher, but nothing has come for {status.silence:.0f} s. "
        f"Is the camera or the bag running? If so, its frames are lost in transport. {_TRANSPORT}",
    )


def _no_publisher(status: TopicStatus, image_topics: Sequence[str]) -> Diagnostic:
    listed = ", ".join(sorted(image_topics)[:_LISTED_TOPICS])
    if len(image_topics) > _LISTED_TOPICS:
        listed += f" and {len(image_topics) - _LISTED_TOPICS} more"
    existing = f"Image topics that exist: {listed}." if listed else "No image topic exists."
    advice = _ALIGN if status.role == "depth" else "Start the camera, or remap color/image."
    # Drivers rename their colour topic from one release to the next.
    folder = status.topic.partition("/rgb/")[0].partition("/color/")[0]
    beside = [x for x in image_topics if x.startswith((f"{folder}/rgb/", f"{folder}/color/"))]
    if status.role == "color" and (close := get_close_matches(status.topic, beside, 1, 0)):
        advice = f"This driver has {close[0]}: launch with color_topic:={close[0]}."
    return Diagnostic(
        "No publisher",
        f"nothing publishes the {status.role} topic {status.topic}. {advice} {existing}",
    )


def _diagnose_stuck_stamps(status: TopicStatus, queue: InputQueue) -> Diagnostic:
    return Diagnostic(
        "Stamps do not advance",
        f"{queue.repeats + 1} frames in a row on {status.topic} have the same stamp. "
        "Make the driver stamp its frames; under simulated time, see that /clock runs.",
    )


def _diagnose_losses(status: TopicStatus, queue: InputQueue) -> Diagnostic:
    return Diagnostic(
        "Frames lost in transport",
        f"by their stamps, {queue.lost_share():.0%} of the frames on {status.topic} never arrive. "
        + _TRANSPORT,
        is_error=False,
    )


def _diagnose_offset(pairer: Pairer, pair_silence: float) -> Iterator[Diagnostic]:
    """Report an offset that prevents pairs, or that favours the wrong partner."""
    offset = pairer.measured_offset()
    if offset is None:
        return
    stopped = pair_silence > SILENCE_TIMEOUT
    if pairer.offset_to_neighbour() or (
        stopped and abs(offset - pairer.depth_offset) > pairer.tolerance()
    ):
        effect = "no frames pair up" if stopped else "frames may get the wrong partner"
        yield Diagnostic(
            "Stamps are offset",
            f"depth is stamped {abs(offset) / 1e6:.0f} ms {'later' if offset > 0 else 'earlier'} "
            f"than the colour that arrives with it, so {effect}. Synchronise the streams in the "
            f"driver, or set depth_stamp_offset:={offset / SECOND:.3f}",
            is_error=stopped,
        )
