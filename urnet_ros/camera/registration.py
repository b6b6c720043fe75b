"""Depth from a camera beside the colour camera, redrawn as the colour camera would see it."""

import math

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.depth import to_metres

_MAX_FOOTPRINT = 16  # colour pixels a side that one depth pixel may cover


class Registration:
    """Registers depth images to colour, given both calibrations and the 4x4 pose between them.

    Each depth pixel covers its whole footprint and the nearest wins, as in librealsense.
    OpenCV's `registerDepth` draws single points, which leaves a grid of false holes when colour
    has the longer focal length, and OpenCV 4 has it only in its contrib builds.
    """

    def __init__(self, color: Calibration, depth: Calibration, depth_to_color: np.ndarray) -> None:
        self._color = color
        x, y = depth.rays()
        rays = np.stack([x.ravel(), y.ravel(), np.ones(x.size)])
        self._rays = (color.matrix @ depth_to_color[:3, :3] @ rays).astype(np.float32)
        self._offset = (color.matrix @ depth_to_color[:3, 3:]).astype(np.float32)
        self._footprint = (color.fx / depth.fx, color.fy / depth.fy)
        if max(self._footprint) > _MAX_FOOTPRINT:
            raise ValueError(f"depth ({depth}) is too coarse to register to colour ({color})")
        self._distort = _distortion_map(color) if color.fisheye or any(color.distortion) else None

    def __call__(self, depth: np.ndarray) -> np.ndarray:
        """Give float32 metres at the colour image's size, with 0 where depth saw nothing."""
        metres = to_metres(depth).ravel()
        points = self._rays * metres + self._offset
        seen = (metres > 0) & (points[2] > 0)
        u, v, z = (row[seen] for row in points)
        registered = self._draw(u / z, v / z, z)
        if self._distort is None:
            return registered
        return cv2.remap(registered, self._distort, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]

    def _draw(self, u: np.ndarray, v: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Put each point at its footprint's first pixel, then spread the nearest over it."""
        # A margin, since rounding and parallax would open one-pixel cracks in a smooth surface.
        across, down = (math.ceil(side + 0.05) for side in self._footprint)
        width, height = self._color.width + across, self._color.height + down
        column, row = np.floor(u + across / 2 + 1), np.floor(v + down / 2 + 1)
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        index = row[inside].astype(np.intp) * width + column[inside].astype(np.intp)
        far = np.finfo(np.float32).max
        canvas = np.full(height * width, far, np.float32)
        np.minimum.at(canvas, index, z[inside])
        kernel = np.ones((down, across), np.uint8)
        spread = cv2.erode(canvas.reshape(height, width), kernel, anchor=(across - 1, down - 1))
        nearest = spread[down:, across:]
        return np.where(nearest < far, nearest, np.float32(0))


def _distortion_map(camera: Calibration) -> np.ndarray:
    """For each pixel of the distorted image, its place in the ideal pinhole image."""
    x, y = camera.rays()
    return np.dstack([x * camera.fx + camera.cx, y * camera.fy + camera.cy]).astype(np.float32)
