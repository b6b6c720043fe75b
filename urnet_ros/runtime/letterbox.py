"""Fit a camera frame into a network's input without distorting it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.runtime.model_info import Normalisation

Size = tuple[int, int]  # height, width

_MAX_ASPECT = 3
_MAX_GROWTH = 1.05  # of the pixel count


@dataclass(frozen=True)
class Box:
    """Where a frame lies in the network's input, which is padded around it."""

    frame: Size
    canvas: Size
    top: int
    left: int
    height: int
    width: int

    @classmethod
    def centred(cls, frame: Size, canvas: Size) -> "Box":
        scale = min(canvas[0] / frame[0], canvas[1] / frame[1])
        height, width = (max(1, round(side * scale)) for side in frame)
        return cls(
            frame, canvas, (canvas[0] - height) // 2, (canvas[1] - width) // 2, height, width
        )

    def on_grid(self, grid: Size) -> tuple[float, float, float, float]:
        """Top, left, height and width, counted in cells of a grid over the whole input."""
        down, across = grid[0] / self.canvas[0], grid[1] / self.canvas[1]
        return self.top * down, self.left * across, self.height * down, self.width * across


@lru_cache(64)
def fitted_size(frame: Size, size: Size, step: int) -> Size:
    """The input for a frame: about as many pixels as `size`, in the frame's aspect ratio.

    Sides are multiples of `step`, so there are few such sizes. `size` itself wins a near tie.
    """
    aspect = min(max(frame[1] / frame[0], 1 / _MAX_ASPECT), _MAX_ASPECT)

    def height_used(canvas: Size) -> float:
        return min(canvas[0], canvas[1] / aspect)

    sides = range(step, 4 * max(size), step) if step else ()
    allowed = [x for x in product(sides, sides) if math.prod(x) <= _MAX_GROWTH * math.prod(size)]
    enough = 0.97 * max(map(height_used, [size, *allowed]))
    if height_used(size) >= enough:
        return size
    return min((x for x in allowed if height_used(x) >= enough), key=math.prod)


def letterbox(
    rgb: np.ndarray,
    depth: np.ndarray | None,
    rule: Normalisation,
    rgb_out: np.ndarray,
    depth_out: np.ndarray,
) -> Box:
    """Write a frame into a network's input buffers, padded with what normalises to zero."""
    box = Box.centred(rgb.shape[:2], rgb_out.shape[:2])
    inside = np.s_[box.top : box.top + box.height, box.left : box.left + box.width]
    metres = np.zeros((1, 1), np.float32) if depth is None else _fit_depth(depth, box)
    if (box.height, box.width) != box.canvas:
        mean = rule.mean[::-1] if rule.channels == "bgr" else rule.mean
        rgb_out[0] = np.round(np.multiply(mean, 255))
        rgb_out[1:] = rgb_out[0]  # Whole rows copy far faster than pixels of three bytes.
        depth_out[:] = _depth_padding(metres, rule)
    rgb_out[inside] = _fit_color(rgb, box)
    depth_out[inside] = metres
    return box


def letterboxed(
    rgb: np.ndarray, depth: np.ndarray | None, rule: Normalisation, size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """A frame as a batch of one, in new buffers."""
    buffers = np.empty((1, *size, 3), np.uint8), np.empty((1, *size), np.float32)
    letterbox(rgb, depth, rule, buffers[0][0], buffers[1][0])
    return buffers


def _fit_color(rgb: np.ndarray, box: Box) -> np.ndarray:
    """Halve while that fits: as free of aliasing as area sampling, and several times faster."""
    while rgb.shape[0] >= 2 * box.height and rgb.shape[1] >= 2 * box.width:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    if rgb.shape[:2] == (box.height, box.width):
        return rgb
    return cv2.resize(rgb, (box.width, box.height))


def _fit_depth(depth: np.ndarray, box: Box) -> np.ndarray:
    """Take the nearest reading: a blend with a hole, or across an edge, is a false surface."""
    depth = depth.reshape(box.frame)
    if depth.dtype != np.uint16 and depth.dtype != np.float32:
        depth = to_metres(depth)  # OpenCV takes neither other byte orders nor all floats.
    if box.frame != (box.height, box.width):
        depth = cv2.resize(depth, (box.width, box.height), interpolation=cv2.INTER_NEAREST_EXACT)
    return to_metres(depth)


def _depth_padding(metres: np.ndarray, rule: Normalisation) -> float:
    """A hole; or, where depth is stretched, a value that leaves the frame's range alone."""
    if rule.depth == "metric":
        return 0.0
    return float(metres.min() + rule.depth_mean * np.ptp(metres))
