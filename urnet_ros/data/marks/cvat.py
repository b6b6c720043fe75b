"""CVAT for images 1.1: one XML file for all images."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from urnet_ros.data.marks.shapes import (
    Kind,
    Mark,
    MarkedImage,
    ellipse,
    run_length_mask,
    stated_size,
)

_KINDS: dict[str, Kind] = {"polygon": "polygon", "polyline": "line", "points": "points"}


def read(root: Element, file: Path) -> list[MarkedImage]:
    if root.find("track") is not None:
        raise ValueError("it is CVAT for video; export it as CVAT for images")
    return [
        MarkedImage(
            file,
            _name(image),
            stated_size(image.get("width"), image.get("height")),
            [_mark(shape) for shape in image if shape.tag != "tag"],
        )
        for image in root.findall("image")
    ]


def _name(image: Element) -> str:
    """A project's subsets, such as Train and Test, each have a folder and may share names."""
    name, subset = image.attrib["name"], image.get("subset")
    return f"{subset}/{name}" if subset else name


def _mark(shape: Element) -> Mark:
    def numbers(*keys: str) -> list[float]:
        return [float(x) for key in keys for x in re.split("[,;]", shape.attrib[key])]

    label, degrees = shape.attrib["label"], float(shape.get("rotation", 0))
    if shape.tag in _KINDS:
        return Mark.of(label, _KINDS[shape.tag], numbers("points"))
    if shape.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        mask = run_length_mask(list(map(int, numbers("rle"))), width, height, "C")
        return Mark.of(label, "mask", [left, top, left + width, top + height], mask)
    if shape.tag == "ellipse":
        outline = ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
        return Mark.of(label, "polygon", _rotated(outline, degrees))
    if shape.tag == "box":
        corners = np.reshape(
            numbers("xtl", "ytl", "xbr", "ytl", "xbr", "ybr", "xtl", "ybr"), (4, 2)
        )
        return Mark.of(label, "box", _rotated(corners, degrees))
    raise ValueError(
        f"it has a {shape.tag}; expected polygons, boxes, masks, ellipses, lines or points"
    )


def _rotated(points: np.ndarray, clockwise: float) -> np.ndarray:
    if not clockwise:
        return points
    rotation = cv2.getRotationMatrix2D(points.mean(0).tolist(), -clockwise, 1)
    return cv2.transform(points[None], rotation)[0]
