"""Message definitions, built in so that a bag needs none of its own."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from urnet_ros.camera.encode import COMPRESSED_IMAGE, IMAGE, Fields
from urnet_ros.stream.outputs import DETECTIONS, LABEL_INFO
from urnet_ros.utils.resources import resource

IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)

_VISION_MSGS = {
    "vision_msgs/msg/VisionClass": "uint16 class_id\nstring class_name",
    LABEL_INFO: "std_msgs/Header header\nvision_msgs/VisionClass[] class_map\nfloat32 threshold",
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "vision_msgs/ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "vision_msgs/msg/Detection3D": (
        "std_msgs/Header header\nvision_msgs/ObjectHypothesisWithPose[] results\n"
        "vision_msgs/BoundingBox3D bbox\nstring id"
    ),
    DETECTIONS: "std_msgs/Header header\nvision_msgs/Detection3D[] detections",
}


@cache
def typestore() -> Typestore:
    """Give the standard ROS 2 types, ours, and those of vision_msgs that the node publishes."""
    store = get_typestore(Stores.ROS2_JAZZY)
    ours = {f"urnet_ros/msg/{x.stem}": x.read_text("utf-8") for x in resource("msg").glob("*.msg")}
    types = {}
    for name, text in (ours | _VISION_MSGS).items():
        types.update(get_types_from_msg(text, name))
    store.register(types)
    return store


def serialize(type_: str, fields: Fields, header: Fields) -> memoryview:
    """Turn the fields that the table of outputs gives into a message's CDR bytes."""
    return typestore().serialize_cdr(_message(type_, {"header": header, **fields}), type_)


def _message(type_: str, fields: Fields) -> Any:
    store = typestore()
    values = {
        name: _value(kind, fields[name] if name in fields else _empty(kind))
        for name, kind in store.fielddefs[type_][1]
    }
    return store.types[type_](**values)


def _empty(kind: Any) -> Any:
    """Give the value of a field that is left out: zero, or nothing."""
    node, detail = kind
    if node == Nodetype.NAME:
        return {}
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (item_node, item), length = detail
    if item_node == Nodetype.NAME:
        return []
    return np.zeros(length if node == Nodetype.ARRAY else 0, item[0])


def _value(kind: Any, value: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return _message(detail, value)
    return [_value(detail[0], item) for item in value] if isinstance(value, list) else value
