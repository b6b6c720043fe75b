"""Find a bag's colour, depth, calibration and truth topics, or list the candidates."""

import re
from collections.abc import Callable
from os.path import commonprefix
from posixpath import dirname
from typing import Any, NamedTuple

from urnet_ros.camera.decode import (
    COLOR_ENCODINGS,
    DEPTH_ENCODINGS,
    LABEL_ENCODINGS,
    REPUBLISH,
    decode_color,
    decode_depth,
    decode_labels,
    encoding_of,
    is_compressed,
)
from urnet_ros.camera.encode import CAMERA_INFO
from urnet_ros.camera.transforms import TF_MESSAGE
from urnet_ros.data.bags.message_types import IMAGE_TYPES
from urnet_ros.data.bags.reader import Bag
from urnet_ros.data.recording import ReadOptions

_TRANSPORTS = ("", "/zstd", "/compressed", "/compressedDepth")  # from the best
# Messages that hold images which are not read, by the end of their type's name.
_UNREAD_TYPES = {
    "/RGBDImage": "Record the colour and the aligned depth topics themselves",
    "theora_image_transport/msg/Packet": REPUBLISH,
    "/FFMPEGPacket": REPUBLISH,
    "/CompressedVideo": REPUBLISH,
}
_OWN = re.compile(r"(^|/)urnet/")
_TRUTH = re.compile(r"truth|label|semantic|segment|(^|[/_])gt([/_]|$)")
_NOT_A_CAMERA = re.compile(rf"{_TRUTH.pattern}|overlay|mask|confidence")
_INFRARED = re.compile(r"infra|(^|[/_])ir([/_]|$)")
_COLOR = re.compile(r"colou?r|rgb")
_ALIGNED = re.compile(r"depth_to_(color|rgb)|registered")
_ENCODINGS: dict[Any, Any] = {
    decode_color: COLOR_ENCODINGS,
    decode_depth: DEPTH_ENCODINGS,
    decode_labels: LABEL_ENCODINGS,
}
_MAX_LISTED = 20


class Topics(NamedTuple):
    """The topics that a recording is read from."""

    color: str
    depth: str
    color_info: str | None
    depth_info: str | None
    truth: str | None


def choose_topics(bag: Bag, options: ReadOptions) -> Topics:
    """Check the topics that were named, and find the others."""
    try:
        return _choose(bag, options)
    except ValueError as error:
        unread = [
            f"{name} has the type {topic.msgtype}, which is not read. {remedy}"
            for name, topic in bag.topics.items()
            for ending, remedy in _UNREAD_TYPES.items()
            if topic.msgcount and topic.msgtype.endswith(ending)
        ]
        raise ValueError(f"{error}{_listed(unread)}") from None


def _choose(bag: Bag, options: ReadOptions) -> Topics:
    no_truth = options.truth.lower() == "none"
    named = (options.color, options.depth, None if no_truth else options.truth)
    color, depth, truth = (_named(bag, name, IMAGE_TYPES) for name in named)
    samples = bag.first(name for name in bag.topics_of(*IMAGE_TYPES) if not _OWN.search(name))
    if not (samples or color or depth):
        listed = _listed([f"{name} ({x.msgtype})" for name, x in bag.topics.items() if x.msgcount])
        raise ValueError(f"the bag has no images among its {bag.message_count} messages{listed}")
    cameras = {k: v for k, v in sorted(samples.items()) if not _NOT_A_CAMERA.search(k.lower())}
    cameras.pop(truth or "", None)
    if bag.parts and not (color or depth):  # An RGBD message is paired and aligned already.
        cameras = {k: v for k, v in cameras.items() if k in bag.parts}
    depths = [topic for topic in _depths(cameras) if topic != color]
    if not (depth or depths):
        _only([], "depth", samples, decode_depth)
    colors = [topic for topic in _colors(cameras) if topic != depth]
    color = color or _only(_nearest(colors, depth), "color", samples, decode_color)
    depths = _preferring(_nearest(depths, color), _ALIGNED.search)
    depth = depth or _only(depths, "depth", samples, decode_depth)
    if options.find_truth and not (truth or no_truth):
        labels = {k: v for k, v in sorted(samples.items()) if k not in (color, depth)}
        truths = [x for x in _decodable(labels, decode_labels) if _TRUTH.search(x.lower())]
        truth = _only(truths, "truth", samples, decode_labels) if truths else None
    return Topics(
        color,
        depth,
        _named(bag, options.color_info, (CAMERA_INFO,)) or _camera_info(bag, color),
        _named(bag, options.depth_info, (CAMERA_INFO,)) or _camera_info(bag, depth),
        truth,
    )


def static_tf_topics(bag: Bag) -> list[str]:
    """List /tf_static and its namespaced forms."""
    return [topic for topic in bag.topics_of(TF_MESSAGE) if topic.endswith("tf_static")]


def base_topic(topic: str) -> str:
    """Take image_transport's suffix off a name."""
    base, slash, last = topic.rpartition("/")
    return base if last and slash + last in _TRANSPORTS else topic


def _named(bag: Bag, name: str | None, types: tuple[str, ...]) -> str | None:
    """Resolve a name as users type it: with or without its first slash or transport suffix."""
    if not name:
        return None
    bare = name.strip().strip("/")
    spellings = [f"{slash}{bare}{suffix}" for suffix in _TRANSPORTS for slash in ("/", "")]
    topic = next((x for x in spellings if x in bag.topics and bag.topics[x].msgcount), None)
    if topic is None:
        raise ValueError(f"the bag has no messages on {name}{_listed(bag.topics_of(*types))}")
    if (found := bag.topics[topic].msgtype) not in types:
        raise ValueError(f"{topic} has the type {found}; expected {' or '.join(types)}")
    return topic


def _failure(message: Any, decode: Callable[[Any], Any]) -> str | None:
    if not is_compressed(message) and encoding_of(message) in _ENCODINGS[decode]:
        return None  # even if this one frame is damaged
    try:
        decode(message)
    except ValueError as error:
        return str(error)
    return None


def _decodable(samples: dict[str, Any], decode: Callable[[Any], Any]) -> list[str]:
    """List the topics that decode, each stream once, in its best transport."""
    best: dict[str, str] = {}
    for topic in sorted(samples, key=lambda x: _TRANSPORTS.index(x.removeprefix(base_topic(x)))):
        if not _failure(samples[topic], decode):
            best.setdefault(base_topic(topic), topic)
    return sorted(best.values())


def _preferring(topics: list[str], test: Callable[[str], Any]) -> list[str]:
    return [topic for topic in topics if test(topic)] or topics


def _colors(cameras: dict[str, Any]) -> list[str]:
    """Infrared is taken only from a bag that holds nothing else beside depth."""
    depths = set(map(base_topic, _depths(cameras)))
    others = {k: v for k, v in cameras.items() if base_topic(k) not in depths}
    visible = {k: v for k, v in others.items() if not _INFRARED.search(k.lower())}
    found = _decodable(visible or others, decode_color)
    found = _preferring(found, lambda x: encoding_of(cameras[x]) not in ("mono8", "8uc1", "mono16"))
    return _preferring(found, lambda x: "depth" not in x.lower())  # colourised, or warped to depth


def _depths(cameras: dict[str, Any]) -> list[str]:
    """Only its name tells a grey camera's mono16 from depth."""
    found = [x for x in _decodable(cameras, decode_depth) if not _INFRARED.search(x.lower())]
    grey = [x for x in found if encoding_of(cameras[x]) == "mono16" and "depth" not in x.lower()]
    return [x for x in found if x not in grey] or [x for x in grey if not _COLOR.search(x.lower())]


def _nearest(topics: list[str], other: str | None) -> list[str]:
    """Keep the topics of the same camera as `other`: those that share most of its namespace."""
    shared = {x: len(commonprefix([x.split("/"), (other or "").split("/")])) for x in topics}
    return [topic for topic in topics if shared[topic] == max(shared.values())]


def _only(
    candidates: list[str], role: str, samples: dict[str, Any], decode: Callable[[Any], Any]
) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise ValueError(f"several {role} topics; choose one with --{role}{_listed(candidates)}")
    reasons = [f"{x}: {_failure(samples[x], decode) or 'named as other data'}" for x in samples]
    raise ValueError(f"no {role} topic was found; name it with --{role}{_listed(sorted(reasons))}")


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
    return "".join(f"\n  {line}" for line in lines[:_MAX_LISTED] + more)


def _camera_info(bag: Bag, image: str) -> str | None:
    """Look beside the image, as image_transport does, and where the RealSense Viewer puts it."""
    parent = dirname(base_topic(image)).rstrip("/")
    places = (f"{parent}/camera_info", f"{dirname(parent)}/info/camera_info")
    return next((topic for topic in places if topic in bag.topics_of(CAMERA_INFO)), None)
