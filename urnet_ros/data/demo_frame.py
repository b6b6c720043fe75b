"""A real indoor RGB-D frame that comes with scikit-image: Middlebury 2014's "Motorcycle"."""

import numpy as np
from skimage.data import stereo_motorcycle

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import check
from urnet_ros.camera.frame import Frame

# From the documentation of stereo_motorcycle.
_FOCAL_LENGTH = 994.978
_CENTRE = (311.193, 254.877)
_CENTRE_SHIFT = 31.086  # between the two cameras' principal points
_BASELINE_MM = 193.001


def demo_frame() -> Frame:
    """Give the left camera's RGB image, its depth in uint16 millimetres and its calibration."""
    rgb, _, disparity = stereo_motorcycle()
    millimetres = _BASELINE_MM * _FOCAL_LENGTH / (disparity + _CENTRE_SHIFT)
    depth = np.nan_to_num(millimetres).round().astype(np.uint16)
    height, width = depth.shape
    camera = Calibration(width, height, _FOCAL_LENGTH, _FOCAL_LENGTH, *_CENTRE)
    return check(rgb, depth, CameraSetup(camera))
