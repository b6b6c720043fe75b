"""What is known about a camera besides its images, and how that is read from its messages."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from urnet_ros.camera.calibration import Calibration, misalignment
from urnet_ros.camera.pairing import Pair
from urnet_ros.camera.transforms import StaticTransforms

_AFTER_STAMP = 12  # bytes of a serialised message's encapsulation and stamp


class Remedies(NamedTuple):
    """What to tell the user to do. The words differ between the node, bags and folders."""

    alignment: str = "Align depth to colour first."
    depth_scale: str = "Pass uint16 millimetres or float metres."


@dataclass(frozen=True)
class CameraSetup:
    """The calibration of both sensors, the pose between them, and the unit of depth."""

    color: Calibration | None = None
    depth: Calibration | None = None
    depth_to_color: np.ndarray | None = None  # 4x4; with it, depth is registered to colour
    depth_scale: float = 0.0  # metres per unit; 0 goes by the array's type
    metric: bool = True  # false if depth has no unit, as in some data sets
    remedies: Remedies = Remedies()


class SetupTracker:
    """Follows a camera's camera_info and /tf_static messages, live or in a bag."""

    def __init__(self, deserialize_info: Callable[[bytes], Any]) -> None:
        self.transforms = StaticTransforms()
        self.errors: dict[str, str] = {}  # why the calibration of "color" or "depth" is unusable
        self._deserialize = deserialize_info
        self._serialised: dict[str, bytes] = {}
        self._infos: dict[str, Any] = {}

    def add_info(self, role: str, serialised: bytes) -> None:
        """Parse a camera_info only when it changes: drivers repeat it with every frame."""
        if self._serialised.get(role) == serialised[_AFTER_STAMP:]:
            return
        self._serialised[role] = serialised[_AFTER_STAMP:]
        try:
            self._infos[role] = self._deserialize(serialised)
        except (ValueError, RuntimeError) as error:
            self._infos[role], self.errors[role] = None, str(error)

    def calibration(self, role: str, rectified: bool) -> Calibration | None:
        """The latest calibration of "color" or "depth", if it is usable."""
        if (info := self._infos.get(role)) is None:
            return None
        try:
            calibration = Calibration.from_camera_info(info, rectified)
        except ValueError as error:  # all zeros is how a driver says 'not calibrated'
            self.errors[role] = str(error)
            return None
        self.errors.pop(role, None)
        return calibration

    def setup(self, base: CameraSetup, pair: Pair, rectified: bool) -> CameraSetup:
        """Add to `base` what the messages so far say about a pair of image messages."""
        color, depth = (self.calibration(role, rectified) for role in ("color", "depth"))
        pose = base.depth_to_color
        # Several drivers keep the depth frame's name on aligned depth, so TF alone proves nothing.
        if pose is None and color and depth and misalignment(color, depth):
            pose = self.transforms.lookup(pair.color.header.frame_id, pair.depth.header.frame_id)
        return replace(base, color=color, depth=depth, depth_to_color=pose)
