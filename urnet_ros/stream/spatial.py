"""What a stream remembers in metres: the ground, the objects' tracks and the nearest distances.

Scenes ask when they like: twice, late, from any thread or never. Each tracker still takes a
frame at most once, and in order, because it first takes the earlier frames that someone holds.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count
from threading import RLock
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import USUAL_STEP
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.cuts import CutDetector
from urnet_ros.stream.drivable import drivable_mask
from urnet_ros.stream.ground import MOUNTING, Ground, GroundTracker
from urnet_ros.stream.nearest import NearestTracker
from urnet_ros.stream.samples import Samples, calibration_of
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.stream.terrain import Terrain
from urnet_ros.stream.tracks import CONFIRMING_FRAMES, ObjectTracker, TrackedObject

T = TypeVar("T")

_PATIENCE = 30  # frames without a ground before that is a warning
_STALE = 30  # frames that no one asked about, after which diagnostics drop the ground


class SpatialTracker:
    """One camera's. A change of `options` holds from the next frame.

    `rotation` is the camera's mounting, which says which way is up until there is a ground.
    """

    def __init__(self, label_set: LabelSet, options: SpatialOptions, rotation: int = 0) -> None:
        self.label_set, self.options, self.rotation = label_set, options, rotation
        self._ids = count(1)  # not reset, so that an id never means two things
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames. Their scenes can still be asked."""
        self._history, self._cuts = _History(self._ids), CutDetector()
        self._stamp = self._clock = 0
        self._recent: deque[SpatialFrame] = deque(maxlen=CONFIRMING_FRAMES)

    def add(self, frame: Frame, result: Segmentation) -> "SpatialFrame":
        """Note the next frame. Little is computed, and only the last few frames are kept."""
        history = self._history
        history.frames += 1
        history.cuts += self._cuts.is_cut(frame)
        self._clock += frame.stamp - self._stamp or USUAL_STEP
        self._stamp, frame = frame.stamp, replace(frame, stamp=self._clock)
        added = SpatialFrame(history, frame, result, self.label_set, self.options, self.rotation)
        self._recent.append(added)  # so that no one wrong frame counts, whenever asking begins
        history.nearest.expect(added)
        if frame.calibration:
            history.ground.expect(added)
            history.objects.expect(added)
        return added

    @property
    def warning(self) -> Diagnostic | None:
        """Why nothing is drivable, while that is asked and there is no ground. For any thread."""
        history = self._history
        number = history.last_without_ground
        if not number or history.frames - number >= _STALE or history.ground.latest[1]:
            return None
        if not self.label_set.floor_ids:
            why = "no class is a floor. Give one 'floor: true' in a label set."
        elif number >= _PATIENCE:
            why = "no floor with depth has been seen. Point the camera at the floor."
        else:
            return None
        detail = f"nothing is drivable and all else is an obstacle, because {why}"
        return Diagnostic("No ground", detail, is_error=False)

    def diagnostics(self) -> dict[str, str]:
        """Values for /diagnostics, which are empty while no one asks. For any thread."""
        history = self._history
        number, ground = history.ground.latest
        if ground and history.frames - number < _STALE:
            return {name: f"{value:.2f}" for name, value in ground.mounting().items()}
        return dict.fromkeys(MOUNTING, "")


class SpatialFrame:
    """One frame's results in metres."""

    def __init__(
        self,
        history: "_History",
        frame: Frame,
        result: Segmentation,
        label_set: LabelSet,
        options: SpatialOptions,
        rotation: int,
    ) -> None:
        self._history, self._frame, self._result, self._rotation = history, frame, result, rotation
        self.number, self._label_set, self.options = history.frames, label_set, options
        self.cuts = history.cuts  # before this frame

    @cached_property
    def samples(self) -> Samples:
        return Samples(self._frame, self._result, self._label_set, self._rotation)

    @cached_property
    def terrain(self) -> Terrain:
        if not (ground := self.ground()):
            self._history.last_without_ground = self.number
        return Terrain(self.samples, ground, self.options)

    def ground(self) -> Ground | None:
        calibration_of(self._frame)
        return self._history.ground.result(self)

    def objects(self) -> list[TrackedObject]:
        calibration_of(self._frame)
        return self._history.objects.result(self)

    def nearest(self) -> np.ndarray:
        return self._history.nearest.result(self)

    def drivable(self) -> np.ndarray:
        return drivable_mask(self._result.labels, self.terrain)


class _InOrder(Generic[T]):
    """Runs a tracker's update on frames in their order, and keeps each result with its frame."""

    def __init__(self, update: Callable[[SpatialFrame], T], on_cut: Callable[[], None]) -> None:
        self._update, self._on_cut, self._cuts, self._lock = update, on_cut, 0, RLock()
        self._waiting: WeakValueDictionary[int, SpatialFrame] = WeakValueDictionary()
        self._results: WeakKeyDictionary[SpatialFrame, T] = WeakKeyDictionary()
        self.latest: tuple[int, T | None] = 0, None  # with its frame's number

    def expect(self, frame: SpatialFrame) -> None:
        with self._lock:
            self._waiting[frame.number] = frame

    def result(self, frame: SpatialFrame) -> T:
        with self._lock:
            while frame not in self._results:
                first = next(iter(self._waiting.values()))
                if first.cuts != self._cuts:
                    self._cuts = first.cuts
                    self._on_cut()
                self._results[first] = result = self._update(first)
                self.latest = first.number, result
                del self._waiting[first.number]
            return self._results[frame]


class _History:
    """The trackers of the frames since a reset."""

    def __init__(self, ids: Iterator[int]) -> None:
        ground, objects, nearest = GroundTracker(), ObjectTracker(ids), NearestTracker()
        self.frames = self.cuts = 0
        self.last_without_ground = 0  # of the frames whose terrain was asked for
        self.ground = _InOrder(lambda x: ground.update(x.samples), ground.on_cut)
        self.objects = _InOrder(
            lambda x: objects.update(x.samples, x.ground(), x.options.object_score), objects.reset
        )
        self.nearest = _InOrder(lambda x: nearest.update(x.samples), nearest.reset)
