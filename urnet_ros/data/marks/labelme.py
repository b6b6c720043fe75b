"""LabelMe: one JSON file for each image. AnyLabeling writes the same."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from urnet_ros.camera.codecs import decode_file
from urnet_ros.data.marks.shapes import Kind, Mark, MarkedImage, ellipse, stated_size

_KINDS: dict[str, Kind] = {
    "polygon": "polygon",
    "rotation": "polygon",
    "oriented_rectangle": "polygon",
    "rectangle": "box",
    "point": "points",
    "points": "points",
    "line": "line",
    "linestrip": "line",
}
_RESERVED = ("__ignore__", "_background_")


def read(content: dict[str, Any], file: Path) -> MarkedImage:
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    name = str(content.get("imagePath") or file.stem)
    marks = [_mark(x) for x in content["shapes"] if x["label"] not in _RESERVED]
    return MarkedImage(file, name, size, marks, str(content.get("imageData") or ""))


def _mark(shape: dict[str, Any]) -> Mark:
    label, points, kind = shape["label"], shape["points"], shape.get("shape_type") or "polygon"
    if kind == "circle":
        centre, on_it = Mark.of(label, "line", points).points[:2]
        return Mark.of(label, "polygon", ellipse(centre, [np.hypot(*(on_it - centre))] * 2))
    if kind == "mask":
        mask = decode_file(np.frombuffer(base64.b64decode(shape["mask"]), np.uint8))
        inside = np.atleast_3d(mask)[..., 0] > 0
        corner = Mark.of(label, "box", points).points[0]
        return Mark.of(label, "mask", [corner, corner + inside.shape[::-1]], lambda: inside)
    if kind not in _KINDS:
        raise ValueError(f"it has a shape of the type {kind!r}; expected one of {list(_KINDS)}")
    return Mark.of(label, _KINDS[kind], points)
