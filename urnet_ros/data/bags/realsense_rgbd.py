"""RealSense's RGBD message, which holds a whole frame, as the topics of a camera."""

from dataclasses import replace
from functools import cache
from typing import Any

from rosbags.typesys import get_types_from_msg

from urnet_ros.camera.encode import CAMERA_INFO, IMAGE
from urnet_ros.data.bags.message_types import typestore

RGBD = "realsense2_camera_msgs/msg/RGBD"
# Each topic below the message's own, with its type and field. The driver sends the message only
# with depth aligned to colour, so the colour camera's calibration holds for both.
PARTS = {
    "color/camera_info": (CAMERA_INFO, "rgb_camera_info"),
    "aligned_depth_to_color/camera_info": (CAMERA_INFO, "rgb_camera_info"),
    "color/image_raw": (IMAGE, "rgb"),
    "aligned_depth_to_color/image_raw": (IMAGE, "depth"),
}
_DEFINITION = """std_msgs/Header header
sensor_msgs/CameraInfo rgb_camera_info
sensor_msgs/CameraInfo depth_camera_info
sensor_msgs/Image rgb
sensor_msgs/Image depth"""


@cache
def register() -> None:
    """Make the type known, so that a bag needs no definition of it."""
    typestore().register(get_types_from_msg(_DEFINITION, RGBD))


def serialize_part(message: Any, part: str) -> memoryview:
    """Give one of `PARTS` as CDR bytes, with the whole frame's stamp and colour's frame id."""
    type_, field = PARTS[part]
    frame_id = message.rgb.header.frame_id or message.header.frame_id
    header = replace(message.header, frame_id=frame_id)
    return typestore().serialize_cdr(replace(getattr(message, field), header=header), type_)
