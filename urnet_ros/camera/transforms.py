"""The fixed poses between a robot's frames, as /tf_static gives them."""

from typing import Any

import numpy as np

TF_MESSAGE = "tf2_msgs/msg/TFMessage"


class StaticTransforms:
    """A tree of frames. tf2_ros would do, but it has no build outside a ROS install."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, np.ndarray]] = {}

    def add(self, message: Any) -> None:
        """Take the links of a TFMessage."""
        for link in message.transforms:
            parent = link.header.frame_id.lstrip("/")
            self._parents[link.child_frame_id.lstrip("/")] = parent, to_matrix(link.transform)

    def lookup(self, target: str, source: str) -> np.ndarray | None:
        """The 4x4 pose of `source` in `target`, if they are two different, linked frames."""
        target, source = target.lstrip("/"), source.lstrip("/")
        above_target, above_source = self._ancestors(target), self._ancestors(source)
        common = next((frame for frame in above_target if frame in above_source), None)
        if common is None or target == source:
            return None
        return np.linalg.inv(above_target[common]) @ above_source[common]

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """Give the pose of `frame` in itself and in each frame above it."""
        poses = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in poses:
            parent, link = self._parents[frame]
            poses[parent], frame = link @ poses[frame], parent
        return poses


def to_matrix(transform: Any) -> np.ndarray:
    """Turn a geometry_msgs/Transform into a 4x4 matrix."""
    q, t = transform.rotation, transform.translation
    cross = np.array([[0, -q.z, q.y], [q.z, 0, -q.x], [-q.y, q.x, 0]])
    norm = q.x**2 + q.y**2 + q.z**2 + q.w**2 or 1.0
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (q.w * cross + cross @ cross) / norm
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix
