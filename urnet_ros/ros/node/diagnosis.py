"""Why nothing is published, or less than should be, and what to do about it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.pairing import SECOND, Pairer, Stream

PATIENCE = 2.0
"""Seconds of silence before it counts as a fault: enough for DDS discovery."""

ALIGN = (
    "Turn on the driver's alignment (RealSense: align_depth.enable:=true; "
    "Orbbec: depth_registration:=true) and remap depth/image to the aligned topic."
)
_TRANSPORT = (
    "With Fast DDS, give the camera driver the profile config/fastdds_shm.xml; "
    "over a network, use the compressed transports."
)
_STUCK_AFTER = 3  # frames with one stamp
_SETTLED_AFTER = 15  # frames
_LOST_SHARE = 0.2
_LISTED_TOPICS = 20


class PublisherInfo(NamedTuple):
    """What one publisher offers."""

    type: str
    reliable: bool


class Source(NamedTuple):
    """One input topic as it stands, with the seconds since its last message."""

    role: str  # "color" or "depth"
    topic: str
    type: str
    reliable: bool
    offers: Sequence[PublisherInfo]
    silence: float
    info_silence: float  # of the camera_info beside it


def diagnose(
    sources: Sequence[Source], pairer: Pairer, pair_silence: float, image_topics: Sequence[str]
) -> list[Diagnostic]:
    """Examine the colour and the depth source, then their stamps."""
    if silent := [source for source in sources if source.silence > PATIENCE]:
        return [_why_silent(source, image_topics) for source in silent]
    streams = list(zip(sources, (pairer.color, pairer.depth), strict=True))
    if stuck := [_stuck(source, s) for source, s in streams if s.repeats >= _STUCK_AFTER]:
        return stuck
    lost = [_lost(source, s) for source, s in streams if s.lost_share() > _LOST_SHARE]
    diagnostics = [*_offset(pairer, pair_silence), *lost]
    # A stream that has just fallen silent gets its own diagnostic in a moment.
    both_flow = all(source.silence < PATIENCE / 2 for source in sources)
    if both_flow and pair_silence > PATIENCE and not any(found.is_error for found in diagnostics):
        detail = f"colour and depth arrive, but never with close enough stamps. {_TRANSPORT}"
        diagnostics.append(Diagnostic("No pairs", detail))
    return diagnostics


def _why_silent(source: Source, image_topics: Sequence[str]) -> Diagnostic:
    topic = f"the {source.role} topic {source.topic}"
    offers = [offer for offer in source.offers if offer.type == source.type]
    if not source.offers:
        return _no_publisher(source, image_topics)
    if not offers:
        return Diagnostic(
            "Wrong type",
            f"{topic} carries {source.offers[0].type}; expected {source.type}. "
            f"Remap {source.role}/image, or set {source.role}_transport.",
        )
    if source.reliable and not any(offer.reliable for offer in offers):
        return Diagnostic(
            "QoS mismatch",
            f"{topic} is published best effort, but the node asks for reliable. "
            "Set reliability:=auto.",
        )
    if source.info_silence < PATIENCE:
        return Diagnostic(
            "Frames lost in transport",
            f"camera info arrives, but no image does on {topic}. {_TRANSPORT}",
        )
    return Diagnostic(
        "No frames",
        f"{topic} has a publisher, but nothing has come for {source.silence:.0f} s. "
        f"Is the camera or the bag running? If so, its frames are lost in transport. {_TRANSPORT}",
    )


def _no_publisher(source: Source, image_topics: Sequence[str]) -> Diagnostic:
    listed = ", ".join(sorted(image_topics)[:_LISTED_TOPICS])
    if len(image_topics) > _LISTED_TOPICS:
        listed += f" and {len(image_topics) - _LISTED_TOPICS} more"
    existing = f"Image topics that exist: {listed}." if listed else "No image topic exists."
    advice = ALIGN if source.role == "depth" else "Start the camera, or remap color/image."
    return Diagnostic(
        "No publisher",
        f"nothing publishes the {source.role} topic {source.topic}. {advice} {existing}",
    )


def _stuck(source: Source, stream: Stream) -> Diagnostic:
    return Diagnostic(
        "Stamps do not advance",
        f"{stream.repeats + 1} frames in a row on {source.topic} have the same stamp. "
        "Make the driver stamp its frames; under simulated time, see that /clock runs.",
    )


def _lost(source: Source, stream: Stream) -> Diagnostic:
    return Diagnostic(
        "Frames lost in transport",
        f"by their stamps, {stream.lost_share():.0%} of the frames on {source.topic} never arrive. "
        + _TRANSPORT,
        is_error=False,
    )


def _offset(pairer: Pairer, pair_silence: float) -> Iterator[Diagnostic]:
    """Report an offset that prevents pairs, or that favours the wrong partner."""
    offset = pairer.measured_offset()
    if offset is None:
        return
    steps = sorted(pairer.color.intervals)
    # The first frames come in bursts, which say little about who arrives with whom.
    settled = min(len(steps), len(pairer.depth.intervals)) >= _SETTLED_AFTER
    favours_neighbour = settled and 2 * abs(offset - pairer.depth_offset) > steps[len(steps) // 2]
    stopped = pair_silence > PATIENCE
    if favours_neighbour or (stopped and abs(offset - pairer.depth_offset) > pairer.tolerance()):
        effect = "no frames pair up" if stopped else "frames may get the wrong partner"
        yield Diagnostic(
            "Stamps are offset",
            f"depth is stamped {abs(offset) / 1e6:.0f} ms {'later' if offset > 0 else 'earlier'} "
            f"than the colour that arrives with it, so {effect}. Synchronise the streams in the "
            f"driver, or set depth_stamp_offset:={offset / SECOND:.3f}",
            is_error=stopped,
        )
