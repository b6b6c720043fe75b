"""A frame's pixels on a coarse grid, as labelled points in the camera's optical frame."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, reduce

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.frame import Frame
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.labels.segmentation import Segmentation

POINT = np.dtype(
    {
        "names": ["x", "y", "z", "rgb", "label", "confidence"],
        "formats": ["<f4", "<f4", "<f4", "<f4", "u1", "u1"],
        "itemsize": 20,
    }
)
"""A point of a cloud. `rgb` holds the bytes blue, green, red and 0, as PCL and RViz read it."""

COARSE = np.s_[..., ::2, ::2]
"""A quarter of the samples, which is enough for all but thin obstacles."""

_SAMPLES = 160 * 120
_FEW_CLASSES = 3


def calibration_of(frame: Frame) -> Calibration:
    """Give a frame's calibration, or say that it is needed."""
    if frame.calibration is None:
        raise ValueError("this output needs the colour camera's calibration")
    return frame.calibration


def class_mask(labels: np.ndarray, ids: Iterable[int]) -> np.ndarray:
    """Give 255 on the classes `ids` and 0 elsewhere."""
    chosen = tuple(ids)
    if 0 < len(chosen) <= _FEW_CLASSES:  # faster than a table
        mask = reduce(np.logical_or, (labels == x for x in chosen)).view(np.uint8)
        return np.negative(mask, out=mask)  # 1 becomes 255
    return cv2.LUT(labels, _mask_table(chosen))


@lru_cache(32)
def _mask_table(ids: tuple[int, ...]) -> np.ndarray:
    table = np.zeros(UNLABELLED + 1, np.uint8)
    table[list(ids)] = 255
    return table


def spread(mask: np.ndarray, most: int) -> np.ndarray:
    """Give the flat indices of up to `most` marked samples, evenly spread."""
    chosen = np.flatnonzero(mask)
    return chosen[np.arange(most) * len(chosen) // most] if len(chosen) > most else chosen


class Samples:
    """About 160x120 pixels of a frame, whatever its size. `depth` is metres, and 0 in holes."""

    def __init__(
        self, frame: Frame, result: Segmentation, label_set: LabelSet, rotation: int = 0
    ) -> None:
        self.frame, self.label_set = frame, label_set
        self.vertical_axis = 0 if rotation % 180 else 1  # by the mounting: x or y
        self.step = step = max(1, round((result.labels.size / _SAMPLES) ** 0.5))
        top, left = (min(step, side) // 2 for side in result.labels.shape)
        self._grid = np.s_[top::step, left::step]
        self.depth = to_metres(frame.depth[self._grid])
        self.labels = np.ascontiguousarray(result.labels[self._grid])
        self.confidence = result.confidence[self._grid]

    @cached_property
    def points(self) -> np.ndarray:
        """The planes x, y and z: 3xHxW."""
        ray_x, ray_y = calibration_of(self.frame).rays()
        return np.stack(
            [ray_x[self._grid] * self.depth, ray_y[self._grid] * self.depth, self.depth]
        )

    @cached_property
    def coarse_points(self) -> np.ndarray:
        """The `COARSE` ones of `points`."""
        return np.ascontiguousarray(self.points[COARSE])

    @cached_property
    def is_floor(self) -> np.ndarray:
        """Whether each sample has a floor's label and a depth."""
        return (class_mask(self.labels, self.label_set.floor_ids) > 0) & (self.depth > 0)

    @property
    def spacing(self) -> float:
        """The distance between neighbouring samples at a depth of one metre."""
        return self.step / calibration_of(self.frame).fx

    def cloud(self, indices: np.ndarray, xyz: np.ndarray) -> np.ndarray:
        """Give a `POINT` at each of `xyz`, 3xN, with the colour and label of these samples."""
        at = np.divmod(indices, self.depth.shape[1])
        points = np.zeros(len(indices), POINT)
        points["x"], points["y"], points["z"] = xyz
        red, green, blue = self.frame.rgb[self._grid][at].astype(np.uint32).T
        points["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
        points["label"], points["confidence"] = self.labels[at], self.confidence[at]
        return points
