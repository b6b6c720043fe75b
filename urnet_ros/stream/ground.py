"""The plane that the robot stands on, followed over time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from urnet_ros.camera.pairing import SECOND
from urnet_ros.stream.floor_levels import Level, find_levels
from urnet_ros.stream.samples import Samples

MOUNTING = ("camera_height_m", "camera_tilt_deg")

_SAME_HEIGHT = 0.03  # metres between two frames' measures of one level
_PARALLEL = math.cos(math.radians(5))
_LARGEST_TURN = math.cos(math.radians(20))  # between two frames
_LARGEST_SWAY = math.cos(math.radians(10))
_SAME_ANGLE = math.radians(0.5)  # of two levels that begin as near, the larger is the robot's
_ENOUGH_FLOOR = 0.02  # of the image; a smaller patch may be a mislabelled table top
# In seconds:
_TILTED_FOR = 0.5
_SETTLED = 2.0
_MOST_TRUST = 60.0


@dataclass(frozen=True)
class Ground:
    """A plane in the camera's optical frame: a point p is `up @ p + height` metres above it."""

    up: tuple[float, float, float]
    height: float  # of the camera

    @property
    def tilt(self) -> float:
        """Degrees by which the camera looks down."""
        return math.degrees(math.atan2(-self.up[2], math.hypot(*self.up[:2])))

    @property
    def roll(self) -> float:
        """Degrees by which up is clockwise of the image's top."""
        return math.degrees(math.atan2(self.up[0], -self.up[1]))

    def mounting(self) -> dict[str, float]:
        """Give the figures for diagnostics and reports."""
        return dict(zip(MOUNTING, (self.height, self.tilt), strict=True))

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Give the metres above the ground of points whose first axis is x, y, z."""
        heights = np.array(self.up, np.float32) @ points.reshape(3, -1) + np.float32(self.height)
        return heights.reshape(points.shape[1:])

    @cached_property
    def vertical_axis(self) -> int:
        """Which of the camera's x and y is more nearly vertical."""
        return int(abs(self.up[1]) >= abs(self.up[0]))

    @cached_property
    def orientation(self) -> tuple[float, ...]:
        """The smallest turn that makes that axis vertical, as a quaternion x, y, z, w."""
        x, y, z = (math.copysign(1, self.up[self.vertical_axis]) * value for value in self.up)
        turn = (z, 0.0, -x, 1 + y) if self.vertical_axis else (0.0, -z, y, 1 + x)
        return tuple(value / math.hypot(*turn) for value in turn)

    @cached_property
    def axes(self) -> np.ndarray:
        """The camera's axes after that turn, as rows: two lie along the ground."""
        x, y, z, w = self.orientation
        rows = (
            (0.5 - y * y - z * z, x * y + z * w, x * z - y * w),
            (x * y - z * w, 0.5 - x * x - z * z, y * z + x * w),
            (x * z + y * w, y * z - x * w, 0.5 - x * x - y * y),
        )
        return 2 * np.array(rows, np.float32)


class GroundTracker:
    """Starts on the floor nearest to the robot, and keeps to that level.

    A robot's camera keeps its height, so floor at another height is a step or a drop.
    """

    def __init__(self) -> None:
        self._ground: Ground | None = None
        self._stamp = 0
        self._usual_height = 0.0  # the mean over the time of trust
        self._trust = 0.0  # seconds for which the nearest floor has been the ground
        self._doubt = 0.0  # seconds for which it has not, without a break

    def on_cut(self) -> None:
        """Start afresh, unless the ground has settled: a robot may turn fast beside a drop."""
        if self._trust < _SETTLED:
            self._ground, self._trust, self._doubt = None, 0.0, 0.0

    def update(self, samples: Samples) -> Ground | None:
        """Take the next frame. Where it shows no floor, the ground stays as it was."""
        old, stamp = self._ground, samples.frame.stamp
        elapsed, self._stamp = min((stamp - self._stamp) / SECOND, _TILTED_FOR / 2), stamp
        up, levels = find_levels(samples, np.array(old.up) if old else None)
        if not levels:
            return old
        near_angle = min(level.near_angle for level in levels) + _SAME_ANGLE
        chosen = nearest = next(level for level in levels if level.near_angle <= near_angle)
        if old:
            same = _same_level(old, self._usual_height, up, levels)
            if same is nearest:
                self._trust, self._doubt = min(self._trust + elapsed, _MOST_TRUST), 0.0
            elif not same and self._trust >= _SETTLED and samples.is_floor.mean() < _ENOUGH_FLOOR:
                return _swayed(old, up)
            elif self._gives_way(old, up, nearest, same is not None, elapsed):
                self._trust = self._doubt = 0.0
            elif same:
                chosen = same
            else:
                return _swayed(old, up)
        weight = elapsed / (self._trust + elapsed) if self._trust else 1
        self._usual_height += weight * (chosen.below_camera - self._usual_height)
        x, y, z = up.tolist()
        self._ground = Ground((x, y, z), chosen.below_camera)
        return self._ground

    def _gives_way(
        self, old: Ground, up: np.ndarray, nearest: Level, is_in_view: bool, elapsed: float
    ) -> bool:
        """Count a frame whose nearest floor is not the ground, and say if that has won."""
        self._doubt += elapsed
        if not is_in_view and up @ old.up < _PARALLEL:  # the camera was moved, or it is a ramp
            return self._doubt > _TILTED_FOR + self._trust / 20
        if (
            nearest.below_camera < old.height
        ):  # the start may have been on a reflection, or over an edge
            return self._doubt > self._trust
        if not is_in_view and self._trust >= _SETTLED:
            self._doubt = 0.0  # the robot looks over an edge, for however long
        return self._doubt > max(self._trust, _SETTLED)


def _swayed(old: Ground, up: np.ndarray) -> Ground:
    """Give the ground at its old height, but parallel to another level, as a robot sways."""
    x, y, z = up.tolist()
    return Ground((x, y, z), old.height) if up @ old.up > _LARGEST_SWAY else old


def _same_level(old: Ground, usual: float, up: np.ndarray, levels: list[Level]) -> Level | None:
    """Find the ground again: at its usual or its last distance below the camera, or where it was.

    The usual distance comes first, so that noise cannot carry the ground up a low step.
    """
    gaps = [[abs(x.below_camera - height) for x in levels] for height in (usual, old.height)]
    if up @ old.up > _PARALLEL:
        gaps.append([abs(float(x.centre @ old.up) + old.height) for x in levels])
    elif up @ old.up < _LARGEST_TURN:
        return None
    tolerance = min(_SAME_HEIGHT, old.height / 8)  # a low camera measures its height better
    return next((levels[x.index(min(x))] for x in gaps if min(x) < tolerance), None)
