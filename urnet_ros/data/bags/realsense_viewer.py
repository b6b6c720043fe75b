"""What the RealSense Viewer and SDK add to their recordings: the depth unit and the poses."""

import re
from posixpath import dirname

import numpy as np

from urnet_ros.camera.depth import MILLIMETRES_PER_METRE
from urnet_ros.camera.transforms import to_matrix
from urnet_ros.data.bags.reader import Bag

_VIEWER_STREAM = re.compile(r"(/device_\d+/sensor_\d+/\w+)/image/data")


def stream_of(topic: str) -> str | None:
    """Give the namespace of an image topic that the RealSense Viewer or SDK recorded."""
    found = _VIEWER_STREAM.fullmatch(topic)
    return found[1] if found else None


def depth_scale(bag: Bag, depth: str) -> float:
    """Give the Viewer's metres per depth unit, or 0 for the usual millimetre."""
    option = f"{dirname(stream_of(depth) or '')}/option/Depth_Units/value"
    topics = [x for x in bag.topics_of("std_msgs/msg/Float32") if x.replace(" ", "_") == option]
    scale = next((float(message.data) for message in bag.first(topics).values()), 0.0)
    return 0.0 if np.isclose(scale * MILLIMETRES_PER_METRE, 1) else scale


def depth_to_color(bag: Bag, color: str, depth: str) -> np.ndarray | None:
    """Give depth to colour; each stream's `tf` leads from the device's reference to it."""
    poses = bag.topics_of("geometry_msgs/msg/Transform")
    prefixes = [f"{stream_of(topic)}/tf/" for topic in (color, depth)]
    topics = [x for prefix in prefixes for x in poses if x.startswith(prefix)]
    found = bag.first(topics)
    if len(found) != 2:
        return None
    to_color, to_depth = (to_matrix(found[topic]) for topic in topics)
    return to_color @ np.linalg.inv(to_depth)
