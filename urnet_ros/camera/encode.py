"""Arrays and calibrations as the fields of ROS messages, for rclpy and the bag writer alike.

Fields are plain nested dicts and lists, with NumPy arrays for numeric arrays.
"""

from typing import Any

import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.pairing import SECOND

Fields = dict[str, Any]

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_ENCODINGS = {("u", 1): "mono8", ("u", 2): "16UC1", ("f", 4): "32FC1"}


def header_fields(stamp: int, frame_id: str) -> Fields:
    """Give the fields of a Header."""
    return {"stamp": {"sec": stamp // SECOND, "nanosec": stamp % SECOND}, "frame_id": frame_id}


def image_fields(pixels: np.ndarray, encoding: str = "") -> Fields:
    """Give the fields of an Image with unpadded rows. By default its type names its encoding."""
    height, width = pixels.shape[:2]
    usual = "rgb8" if pixels.ndim == 3 else _ENCODINGS.get((pixels.dtype.kind, pixels.itemsize))
    return {
        "height": height,
        "width": width,
        "encoding": encoding or usual,
        "is_bigendian": 0,
        "step": pixels.nbytes // height,
        "data": as_bytes(pixels),
    }


def camera_info_fields(camera: Calibration) -> Fields:
    """Give the fields of a CameraInfo."""
    distortion = camera.distortion or (0.0,) * 5
    radial = "plumb_bob" if len(distortion) <= 5 else "rational_polynomial"
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "equidistant" if camera.fisheye else radial,
        "d": np.array(distortion),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": (camera.matrix @ np.eye(3, 4)).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False},
    }


def as_bytes(array: np.ndarray) -> np.ndarray:
    """View an array as flat uint8."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
