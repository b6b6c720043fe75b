"""Optical flow between a camera's frames, and where it can be trusted."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from urnet_ros.stream.thumbnail import Thumbnail

# A cell still shows the same thing if it changed by less than the first figure of a pair, and
# something else if by more than the second.
_COLOR_CHANGE = (20.0, 40.0)  # of 255, the mean over red, green and blue
_DEPTH_CHANGE = (0.05, 0.12)  # as a share of the depth
_MIN_MATCHED = 0.55  # of the cells; with fewer, the frames are unrelated
_MIN_DETAIL_CORRELATION = 0.5
_MIN_DETAIL = 2.0  # of 255; with less, as on a blank wall, detail says nothing


def resample(image: np.ndarray, source: np.ndarray, mode: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Read an image of any number of channels at the x and y of `source`."""
    return cv2.remap(image, source, None, mode, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Motion:
    """For each cell of a frame: where it was in an earlier frame, and how surely (0 to 1)."""

    source: np.ndarray  # float32, hxwx2: x and y
    trust: np.ndarray  # float32, hxw

    @classmethod
    @lru_cache(8)
    def identity(cls, shape: tuple[int, ...]) -> "Motion":
        x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shape[::-1]))
        return cls(cv2.merge([x, y]), np.ones(shape, np.float32))

    def __call__(self, earlier: np.ndarray) -> np.ndarray:
        """Move a map of the earlier frame onto this one."""
        return resample(earlier, self.source)

    def after(self, earlier: "Motion") -> "Motion":
        """Chain two warps, so that a map is resampled once and not blurred by each step."""
        return Motion(self(earlier.source), np.minimum(self(earlier.trust), self.trust))


class MotionEstimator:
    """Follows each cell of the logits' grid from one frame to the next."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)  # the grid's own size
        self._previous: tuple[np.ndarray, Thumbnail] | None = None

    def add(self, fine: Thumbnail, coarse: Thumbnail) -> Motion | None:
        """Take a frame at twice the grid's size and at its size. None: nothing carries over."""
        grey = cv2.cvtColor(fine.color, cv2.COLOR_RGB2GRAY)
        previous, self._previous = self._previous, (grey, coarse)
        if previous is None or previous[0].shape != grey.shape:
            return None
        old_grey, old = previous
        rows, columns = coarse.log_depth.shape
        flow = cv2.resize(self._flow.calc(grey, old_grey, None), (columns, rows))  # type: ignore[call-overload]
        source = cv2.scaleAdd(flow, 0.5, Motion.identity((rows, columns)).source)
        old_color = resample(old.color, source)
        trust = _same_color(coarse.color, old_color)
        trust *= _same_depth(coarse.log_depth, old.log_depth, source)
        trust *= cv2.inRange(source, (-0.5, -0.5), (columns - 0.5, rows - 0.5)) > 0
        if (
            trust.mean() < _MIN_MATCHED
            or detail_correlation(
                *(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in (coarse.color, old_color))
            )
            < _MIN_DETAIL_CORRELATION
        ):
            return None
        return Motion(source, trust)


def ramp(change: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """1 up to the first limit, falling to 0 at the second."""
    return np.clip((limits[1] - change) / (limits[1] - limits[0]), 0, 1, dtype=np.float32)


def _same_color(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """A change of exposure moves the whole image, and does not count."""
    change = cv2.subtract(now, before, dtype=cv2.CV_32F)
    exposure = np.median(change[::4, ::4].reshape(-1, 3), axis=0)
    distance = cv2.transform(cv2.absdiff(change, (*exposure.tolist(), 0)), np.full((1, 3), 1 / 3))  # type: ignore[call-overload]
    return ramp(distance, _COLOR_CHANGE)


def _same_depth(now: np.ndarray, before: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Depth must lie within the range of the earlier neighbours, since edges jitter by a cell."""
    holes, neighbours = np.isnan(before), np.ones((3, 3), np.uint8)
    nearest = cv2.erode(np.where(holes, np.float32(99), before), neighbours)
    farthest = cv2.dilate(np.where(holes, np.float32(-99), before), neighbours)
    near, far = cv2.split(resample(cv2.merge([nearest, farthest]), source, cv2.INTER_NEAREST))
    change = np.fmax(np.maximum(near - now, now - far), 0)  # 0 where there is no reading now
    return ramp(change * (near <= far), _DEPTH_CHANGE)


def detail_correlation(now: np.ndarray, before: np.ndarray) -> float:
    """Of two grey images. Unrelated rooms may share their walls' colour, but not fine detail."""
    greys = (x.astype(np.float32) for x in (now, before))
    a, b = ((x - cv2.blur(x, (3, 3)))[1:-1, 1:-1] for x in greys)
    floor = _MIN_DETAIL**2 / 4
    return float(
        ((a * b).mean() + floor) / np.sqrt(((a * a).mean() + floor) * ((b * b).mean() + floor))
    )
