"""A scene's objects as the fields of a Detection3DArray and of a MarkerArray."""

from collections.abc import Iterable

import numpy as np

from urnet_ros.camera.encode import Fields, header_fields
from urnet_ros.stream.scene import Scene

_CUBE, _TEXT = 1, 9  # the constants of visualization_msgs/Marker
_DELETE_ALL = 3
_NO_TURN = (0.0, 0.0, 0.0, 1.0)
_TEXT_HEIGHT = 0.12  # metres
_THINNEST = 0.01  # metres; RViz warns of a box with no volume
_LIFETIME = {"sec": 2, "nanosec": 0}  # so that boxes go when the node does


def detection_fields(scene: Scene) -> Fields:
    """Give one detection for each object."""
    header = header_fields(scene.frame.stamp, scene.frame.frame_id)
    detections = [
        {
            "header": header,
            "results": [
                {
                    "hypothesis": {"class_id": x.name, "score": x.score},
                    "pose": {"pose": _pose(x.position, x.orientation)},
                }
            ],
            "bbox": {"center": _pose(x.centre, x.orientation), "size": _vector(x.size)},
            "id": str(x.id),
        }
        for x in scene.objects()
    ]
    return {"detections": detections}


def marker_fields(scene: Scene) -> Fields:
    """Give a marker that removes the frame before's, then each object's box and name."""
    header = header_fields(scene.frame.stamp, scene.frame.frame_id)
    markers: list[Fields] = [{"header": header, "action": _DELETE_ALL}]
    for x in scene.objects():
        shared = {"header": header, "id": x.id, "lifetime": _LIFETIME}
        color = (scene.label_set.palette[x.label] / 255).tolist()
        box = {
            "ns": "boxes",
            "type": _CUBE,
            "pose": _pose(x.centre, x.orientation),
            "scale": _vector(np.maximum(x.size, _THINNEST).tolist()),
            "color": dict(zip("rgba", (*color, 0.4), strict=True)),
        }
        name = {
            "ns": "names",
            "type": _TEXT,
            "pose": _pose(x.centre, _NO_TURN),
            "scale": _vector((0.0, 0.0, _TEXT_HEIGHT)),
            "color": dict.fromkeys("rgba", 1.0),
            "text": f"{x.name} {x.id}",
        }
        markers += [shared | box, shared | name]
    return {"markers": markers}


def _vector(values: Iterable[float]) -> Fields:
    return dict(zip("xyz", values, strict=True))


def _pose(position: Iterable[float], orientation: Iterable[float]) -> Fields:
    turn = dict(zip("xyzw", orientation, strict=True))
    return {"position": _vector(position), "orientation": turn}
