"""The table of outputs, which the node and the bag writer both walk.

Fields are plain nested dicts and lists, with NumPy arrays for numeric arrays. Every field is
given but the header, which the caller adds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.stream.scene import POINT, Scene

Fields = dict[str, Any]

_IMAGE = "sensor_msgs/msg/Image"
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


class LatchedOutput(NamedTuple):
    """A topic with one lasting message, made from the label set and the confidence threshold."""

    name: str
    type: str
    fields: Callable[[LabelSet, float], Fields]


def image_fields(pixels: np.ndarray, encoding: str) -> Fields:
    """Give the fields of an Image with unpadded rows."""
    height, width = pixels.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": pixels.nbytes // height,
        "data": _bytes(pixels),
    }


def _bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _points(scene: Scene) -> Fields:
    points = scene.points()
    height, width = points.shape
    return {
        "height": height,
        "width": width,
        "fields": _POINT_FIELDS,
        "is_bigendian": False,
        "point_step": POINT.itemsize,
        "row_step": POINT.itemsize * width,
        "data": _bytes(points),
        "is_dense": False,
    }


def _camera_info(scene: Scene) -> Fields:
    camera = scene.camera
    distortion = camera.distortion or (0.0,) * 5
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob" if len(distortion) <= 5 else "rational_polynomial",
        "d": np.array(distortion),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": (camera.matrix @ np.eye(3, 4)).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False},
    }


def _summary(scene: Scene) -> Fields:
    height, width = scene.segmentation.labels.shape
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
    Output("labels", _IMAGE, lambda scene: image_fields(scene.segmentation.labels, "mono8")),
    Output("confidence", _IMAGE, lambda s: image_fields(s.segmentation.confidence, "mono8")),
    Output("mask", _IMAGE, lambda scene: image_fields(scene.mask(), "mono8")),
    Output("mask/camera_info", "sensor_msgs/msg/CameraInfo", _camera_info, needs_calibration=True),
    Output("summary", "urnet_ros/msg/SceneSummary", _summary),
    Output("color_labels", _IMAGE, lambda scene: image_fields(scene.color_labels, "rgb8")),
    Output("overlay", _IMAGE, lambda scene: image_fields(scene.overlay(), "rgb8")),
    Output("points", "sensor_msgs/msg/PointCloud2", _points, needs_calibration=True),
)

LATCHED_OUTPUTS = (
    LatchedOutput("classes", "urnet_ros/msg/LabelSet", _classes),
    LatchedOutput("label_info", "vision_msgs/msg/LabelInfo", _label_info),
)
