"""Camera calibration, and whether two cameras see through the same pixels."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from urnet_ros.camera.codecs import check_size

ALIGNMENT_TOLERANCE = 0.01
"""Largest shift between colour and depth pixels that counts as aligned, in image widths."""

_RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
_NUMBERS = {"width": int, "height": int, "fx": float, "fy": float, "cx": float, "cy": float}
_WIDEST_RAY = 10.0  # its slope, at 84 degrees from the axis
_MAX_RAY_ERROR = 1.0  # pixels


@dataclass(frozen=True)
class Calibration:
    """A pinhole camera, in pixels of an image of the given size."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    frame_id: str = ""
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3...
    fisheye: bool = False  # the distortion is the equidistant model's k1 to k4
    cropped: bool = False  # to a region of interest, so the centre may lie anywhere

    def __post_init__(self) -> None:
        # NumPy's numbers and lists would change the rays' type, or not be hashable.
        for name, kind in _NUMBERS.items():
            object.__setattr__(self, name, kind(getattr(self, name)))
        object.__setattr__(
            self, "distortion", tuple(np.ravel(self.distortion).astype(float).tolist())
        )
        fx, fy = self.fx, self.fy
        if not (np.isfinite([fx, fy, self.cx, self.cy]).all() and fx > 0 and fy > 0):
            raise ValueError(f"the camera info has focal lengths {fx:g} and {fy:g}: not calibrated")
        check_size(self.width, self.height)

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool = False) -> "Calibration":
        """Read a CameraInfo message, with its binning and region of interest applied.

        K describes raw images, and P rectified ones.
        """
        rectified = rectified and info.p[0] > 0
        matrix = np.reshape(info.p if rectified else info.k, (3, -1))
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].astype(float).tolist()
        roi = info.roi
        width, height = roi.width or info.width, roi.height or info.height
        distortion = () if rectified else tuple(float(value) for value in info.d)
        fisheye = not rectified and info.distortion_model in _FISHEYE_MODELS
        if any(distortion) and not (fisheye or info.distortion_model in _RADIAL_MODELS):
            raise ValueError(
                f"the lens model '{info.distortion_model}' is not supported; use rectified images"
            )
        full = cls(
            width,
            height,
            fx,
            fy,
            cx - roi.x_offset,
            cy - roi.y_offset,
            info.header.frame_id,
            distortion,
            fisheye,
            (width, height) != (info.width, info.height),
        )
        return full.resized(width // (info.binning_x or 1), height // (info.binning_y or 1))

    def resized(self, width: int, height: int) -> "Calibration":
        """Give the calibration of this camera's image after scaling it to another size."""
        if (width, height) == (self.width, self.height):
            return self
        check_size(width, height)
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy
        )

    @property
    def matrix(self) -> np.ndarray:
        """The 3x3 camera matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """Give x/z and y/z of each pixel through the lens model: float32, HxW and read-only."""
        return _rays(self)[:2]

    def pixels_without_ray(self) -> np.ndarray | None:
        """Mark the pixels, if any, that lie beyond what the lens model describes."""
        return _rays(self)[2]

    def __str__(self) -> str:
        centre = f"({self.cx:.0f}, {self.cy:.0f})"
        return f"{self.width}x{self.height}, focal length {self.fx:.0f}, centre {centre}"


@lru_cache(8)
def _rays(camera: Calibration) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    shape = camera.height, camera.width
    u, v = np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32)
    if not (camera.fisheye or any(camera.distortion)):
        x, y = (u - np.float32(camera.cx)) / camera.fx, (v - np.float32(camera.cy)) / camera.fy
        return np.broadcast_to(x, shape), np.broadcast_to(y[:, None], shape), None
    pixels = np.dstack(np.meshgrid(u, v)).reshape(-1, 1, 2)
    coefficients = np.array((*camera.distortion, *[0.0] * 14))
    if camera.fisheye:
        flat = cv2.fisheye.undistortPoints(pixels, camera.matrix, coefficients[:4])
        back = cv2.fisheye.distortPoints(flat, camera.matrix, coefficients[:4])
    else:  # OpenCV's default of five iterations leaves centimetres in a wide lens's corners.
        until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01
        undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # 4, and 5
        flat = undistort(pixels, camera.matrix, coefficients[:14], R=None, P=None, criteria=until)
        back = np.concatenate(
            [_project(x, camera, coefficients[:14]) for x in np.array_split(flat, camera.height)]
        )
    is_lost = ~((np.abs(back - pixels) < _MAX_RAY_ERROR) & (np.abs(flat) < _WIDEST_RAY)).all(2)
    flat[is_lost] = 0
    x, y = (np.broadcast_to(plane, shape) for plane in cv2.split(flat.reshape(*shape, 2)))
    return x, y, is_lost.reshape(shape) if is_lost.any() else None


def _project(rays: np.ndarray, camera: Calibration, coefficients: np.ndarray) -> np.ndarray:
    """For a few rays at a time: OpenCV also gives each one's large Jacobian."""
    points, origin = cv2.convertPointsToHomogeneous(rays), np.zeros(3)
    return cv2.projectPoints(points, origin, origin, camera.matrix, coefficients)[0]


def calibration_error(camera: Calibration) -> str | None:
    """Say why no lens has this calibration, with the usual mistake that gives it."""
    width, height = camera.width, camera.height
    if min(camera.fx, camera.fy) < 0.1 * max(width, height):
        return "its focal lengths are too short: they must be in pixels, not normalised or in mm"
    if not 0.8 < camera.fx / camera.fy < 1.25:
        return f"its pixels are not square: fx is {camera.fx:.0f} and fy is {camera.fy:.0f}"
    if not (camera.cropped or (0.2 < camera.cx / width < 0.8 and 0.2 < camera.cy / height < 0.8)):
        return "its centre is not in the middle: is the matrix transposed, or for another size?"
    return None


def pose_error(pose: np.ndarray) -> str | None:
    """Say why a 4x4 pose cannot be that between the two sensors of one camera."""
    rotation, distance = pose[:3, :3], np.linalg.norm(pose[:3, 3])
    if not np.allclose(pose[3], (0, 0, 0, 1), atol=1e-6):
        return "its last row is not 0, 0, 0, 1: is it transposed?"
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        return "its upper left 3x3 is no rotation"
    if not distance < 1:
        return f"it puts the sensors {distance:.3g} m apart: is it in millimetres?"
    if rotation[2, 2] < 0.5:
        return "it has the sensors look different ways: are both frames optical frames?"
    return None


def misalignment(color: Calibration, depth: Calibration) -> str | None:
    """Say why depth is not aligned to colour, or give None if the calibrations allow that it is.

    Frame ids are no evidence: several drivers keep the depth frame's name on aligned depth.
    """
    scaled = depth.resized(color.width, color.height)
    corners = np.array([[0, color.width], [0, color.height], [1, 1]])
    shift = np.abs(color.matrix @ np.linalg.solve(scaled.matrix, corners) - corners).max()
    if shift <= ALIGNMENT_TOLERANCE * color.width:
        return None
    return (
        f"depth is not aligned to colour: the calibrations differ by up to {shift:.0f} pixels "
        f"(colour: {color}; depth: {depth})"
    )
