"""The table of outputs, which serves topics, bags and image files.

Each gives every field of its message but the header, which the caller adds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from urnet_ros.camera.encode import (
    CAMERA_INFO,
    IMAGE,
    Fields,
    as_bytes,
    camera_info_fields,
    image_fields,
)
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.stream.object_messages import detection_fields, marker_fields
from urnet_ros.stream.samples import POINT
from urnet_ros.stream.scene import Scene

LABEL_SET = "urnet_ros/msg/LabelSet"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
MARKERS = "visualization_msgs/msg/MarkerArray"

_POINT_FIELD_TYPES = {"uint8": 2, "float32": 7}  # the constants of sensor_msgs/PointField
_POINT_FIELDS = [
    {"name": name, "offset": offset, "datatype": _POINT_FIELD_TYPES[dtype.name], "count": 1}
    for name, (dtype, offset, *_) in (POINT.fields or {}).items()
]


class Output(NamedTuple):
    """A topic with one message for each frame."""

    name: str
    type: str
    fields: Callable[[Scene], Fields]
    needs_calibration: bool = False
    pixels: Callable[[Scene], np.ndarray] | None = None  # if it can be an image file too


class LatchedOutput(NamedTuple):
    """A topic with one lasting message, made from the label set and the confidence threshold."""

    name: str
    type: str
    fields: Callable[[LabelSet, float], Fields]


def _image(
    name: str, pixels: Callable[[Scene], np.ndarray], needs_calibration: bool = False
) -> Output:
    return Output(name, IMAGE, lambda x: image_fields(pixels(x)), needs_calibration, pixels)


def _cloud(name: str, points: Callable[[Scene], np.ndarray]) -> Output:
    type_ = "sensor_msgs/msg/PointCloud2"
    return Output(name, type_, lambda x: _cloud_fields(points(x)), needs_calibration=True)


def _cloud_fields(points: np.ndarray) -> Fields:
    """Describe a list of points, or an image of them, which has holes."""
    height, width = np.atleast_2d(points).shape
    return {
        "height": height,
        "width": width,
        "fields": _POINT_FIELDS,
        "is_bigendian": False,
        "point_step": POINT.itemsize,
        "row_step": POINT.itemsize * width,
        "data": as_bytes(points),
        "is_dense": points.ndim == 1,
    }


def _summary(scene: Scene) -> Fields:
    height, width = scene.labels.shape
    classes = [
        {
            "id": found.id,
            "name": scene.label_set.names[found.id],
            "share": float(found.share),
            "nearest": found.nearest,
            "centroid": dict(zip("xyz", found.centroid, strict=True)),
        }
        for found in scene.summary()
    ]
    return {"height": height, "width": width, "classes": classes}


def _classes(label_set: LabelSet, _threshold: float) -> Fields:
    colors = label_set.palette.tolist()
    classes = [
        {"id": i, "name": name, **dict(zip(("red", "green", "blue"), colors[i], strict=True))}
        for i, name in enumerate(label_set.names)
    ]
    return {"classes": classes}


def _label_info(label_set: LabelSet, threshold: float) -> Fields:
    class_map = [{"class_id": i, "class_name": name} for i, name in enumerate(label_set.names)]
    return {"class_map": class_map, "threshold": float(threshold)}


# In the order of publishing: labels wait for nothing, and the largest comes last.
OUTPUTS = (
    _image("labels", lambda scene: scene.labels),
    _image("confidence", lambda scene: scene.confidence),
    _image("mask", Scene.mask),
    Output(
        "mask/camera_info",
        CAMERA_INFO,
        lambda x: camera_info_fields(x.calibration),
        needs_calibration=True,
    ),
    _image("drivable", Scene.drivable, needs_calibration=True),
    _cloud("obstacles", Scene.obstacles),
    _cloud("free_space", Scene.free_space),
    Output("objects", DETECTIONS, detection_fields, needs_calibration=True),
    Output("markers", MARKERS, marker_fields, needs_calibration=True),
    Output("summary", "urnet_ros/msg/SceneSummary", _summary),
    _image("color_labels", lambda scene: scene.color_labels),
    _image("overlay", Scene.overlay),
    _cloud("points", Scene.points),
)

LATCHED_OUTPUTS = (
    LatchedOutput("classes", LABEL_SET, _classes),
    LatchedOutput("label_info", LABEL_INFO, _label_info),
)
