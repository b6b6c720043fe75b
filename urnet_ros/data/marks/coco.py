"""COCO: one JSON file for all images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from urnet_ros.data.marks.shapes import Mark, MarkedImage, run_length_mask, stated_size


def read(content: dict[str, Any], file: Path) -> list[MarkedImage]:
    names = {category["id"]: category["name"] for category in content["categories"]}
    images = {
        x["id"]: MarkedImage(
            file, str(x["file_name"]), stated_size(x.get("width"), x.get("height"))
        )
        for x in content["images"]
    }
    for annotation in content["annotations"]:
        for key, listed in (("image_id", images), ("category_id", names)):
            if annotation[key] not in listed:
                raise ValueError(
                    f"an annotation has the {key} {annotation[key]}, which is not listed"
                )
        images[annotation["image_id"]].marks.extend(
            _marks(annotation, names[annotation["category_id"]])
        )
    return list(images.values())


def _marks(annotation: dict[str, Any], label: str) -> Iterator[Mark]:
    """The most exact of an annotation's shapes. Exports hold slivers with no area too."""
    outline = annotation.get("segmentation") or []
    box = np.array(annotation.get("bbox") or [0] * 4, float).reshape(2, 2)
    points = np.array(annotation.get("keypoints") or [], float).reshape(-1, 3)
    if isinstance(outline, dict):
        (height, width), counts = outline["size"], outline["counts"]
        runs = _decompressed(counts) if isinstance(counts, str) else counts
        mask = run_length_mask(runs, width, height, "F")
        yield Mark.of(label, "mask", [0, 0, width, height], mask)
    elif polygons := [x for x in (outline, *outline) if isinstance(x, list) and _is_polygon(x)]:
        yield from (Mark.of(label, "polygon", polygon) for polygon in polygons)
    elif box[1].all():
        yield Mark.of(label, "box", box.cumsum(0))
    elif points[:, 2].any():
        yield Mark.of(label, "points", points[points[:, 2] > 0, :2])


def _is_polygon(numbers: list) -> bool:
    return len(numbers) >= 6 and not isinstance(numbers[0], list)


def _decompressed(text: str) -> list[int]:
    """Signed numbers of 5 bits a character; from the fourth on, differences to the second last."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, min(shift + 5, 60)
        if not code & 32:
            value -= (code & 16) << (shift - 4)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
