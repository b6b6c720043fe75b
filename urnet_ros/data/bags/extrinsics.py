"""The pose between a bag's depth and colour cameras, and what else the RealSense Viewer adds."""

import re
from posixpath import dirname
from typing import Any

import numpy as np

from urnet_ros.camera.depth import MILLIMETRES_PER_METRE
from urnet_ros.data.bags.reader import Bag

_VIEWER_STREAM = re.compile(r"(/device_\d+/sensor_\d+/\w+)/image/data")


def viewer_stream(topic: str) -> str | None:
    """Give the namespace of an image topic that the RealSense Viewer or SDK recorded."""
    found = _VIEWER_STREAM.fullmatch(topic)
    return found[1] if found else None


def viewer_depth_scale(bag: Bag, depth: str) -> float | None:
    """Give the Viewer's metres per depth unit, unless that is a millimetre."""
    option = f"{dirname(viewer_stream(depth) or '')}/option/Depth_Units/value"
    topics = [x for x in bag.topics_of("std_msgs/msg/Float32") if x.replace(" ", "_") == option]
    scale = next((float(message.data) for message in bag.first(topics).values()), None)
    return None if scale is None or np.isclose(scale * MILLIMETRES_PER_METRE, 1) else scale


def viewer_pose(bag: Bag, color: str, depth: str) -> np.ndarray | None:
    """Give depth to colour; each stream's `tf` leads from the device's reference to it."""
    poses = bag.topics_of("geometry_msgs/msg/Transform")
    prefixes = [f"{viewer_stream(topic)}/tf/" for topic in (color, depth)]
    topics = [x for prefix in prefixes for x in poses if x.startswith(prefix)]
    found = bag.first(topics)
    if len(found) != 2:
        return None
    to_color, to_depth = (_matrix(found[topic]) for topic in topics)
    return to_color @ np.linalg.inv(to_depth)


def static_pose(bag: Bag, color_frame: str, depth_frame: str) -> np.ndarray | None:
    """Give depth to colour from /tf_static, if it links two different frames."""
    topics = [x for x in bag.topics_of("tf2_msgs/msg/TFMessage") if x.endswith("tf_static")]
    parents = {
        link.child_frame_id.lstrip("/"): (link.header.frame_id.lstrip("/"), _matrix(link.transform))
        for record in bag.records(topics)
        for link in record.message().transforms
    }
    color_frame, depth_frame = color_frame.lstrip("/"), depth_frame.lstrip("/")
    above_color, above_depth = _ancestors(parents, color_frame), _ancestors(parents, depth_frame)
    common = next((frame for frame in above_color if frame in above_depth), None)
    if common is None or color_frame == depth_frame:
        return None
    return np.linalg.inv(above_color[common]) @ above_depth[common]


def _ancestors(parents: dict[str, tuple[str, np.ndarray]], frame: str) -> dict[str, np.ndarray]:
    """Give the pose of `frame` in itself and in each frame above it."""
    poses = {frame: np.eye(4)}
    while frame in parents and parents[frame][0] not in poses:
        parent, link = parents[frame]
        poses[parent], frame = link @ poses[frame], parent
    return poses


def _matrix(transform: Any) -> np.ndarray:
    q, t = transform.rotation, transform.translation
    cross = np.array([[0, -q.z, q.y], [q.z, 0, -q.x], [-q.y, q.x, 0]])
    norm = q.x**2 + q.y**2 + q.z**2 + q.w**2 or 1.0
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (q.w * cross + cross @ cross) / norm
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix
