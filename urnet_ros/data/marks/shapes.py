"""A mark, whichever tool it was drawn in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from urnet_ros.camera.codecs import check_size
from urnet_ros.data.images import IMAGE_SUFFIXES

Kind = Literal["polygon", "box", "points", "line", "mask"]

_FEWEST_POINTS = {"polygon": 3, "box": 2, "points": 1, "line": 2, "mask": 2}
_MAX_COORDINATE = 1e5
_ELLIPSE_CORNERS = 32


@dataclass(frozen=True)
class Mark:
    """`points` is Nx2, x first. A box, and the box around a mask, have two corners."""

    label: str
    kind: Kind
    points: np.ndarray
    mask: Callable[[], np.ndarray] | None = None  # decodes it

    @classmethod
    def of(
        cls, label: object, kind: Kind, numbers: Any, mask: Callable[[], np.ndarray] | None = None
    ) -> "Mark":
        """Check a file's label and coordinates."""
        if label is None or not (name := " ".join(str(label).split())):
            raise ValueError(f"a {kind} has no class name")
        try:
            points = np.array(numbers, float).reshape(-1, 2)
        except ValueError:
            raise ValueError(f"a {kind} of '{name}' is not pairs of numbers") from None
        if len(points) < _FEWEST_POINTS[kind]:
            raise ValueError(f"a {kind} of '{name}' has only {len(points)} points")
        if not (np.abs(points) < _MAX_COORDINATE).all():
            raise ValueError(f"a {kind} of '{name}' has a point far outside any image")
        corners = np.stack([points.min(0), points.max(0)])
        return cls(name, kind, corners if kind in ("box", "mask") else points, mask)


@dataclass(frozen=True)
class MarkedImage:
    """One image's marks."""

    source: Path  # the file of marks
    name: str  # of the image, as that file gives it
    size: tuple[float, float] | None  # width and height, in the marks' units; None is pixels
    marks: list[Mark] = field(default_factory=list)
    content: str = ""  # the image's file in base64, if the marks hold it


def image_beside(source: Path, stem: str) -> Path | None:
    """The image of exactly this stem beside a file of marks, or in YOLO's parallel `images`."""
    twin = Path(*("images" if x == "labels" else x for x in source.absolute().parent.parts))
    suffixes = [case(x) for x in sorted(IMAGE_SUFFIXES) for case in (str.lower, str.upper)]
    paths = (folder / (stem + suffix) for folder in (source.parent, twin) for suffix in suffixes)
    return next(filter(Path.is_file, paths), None)


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """An image's size as a file states it, if it does."""
    if not (width and height):
        return None
    check_size(*(size := (int(float(width)), int(float(height)))))
    return size


def ellipse(centre: Sequence[float], radii: Sequence[float]) -> np.ndarray:
    """The corners of a polygon that follows it."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], 1) * radii + centre


def run_length_mask(
    counts: Sequence[int], width: int, height: int, order: Literal["C", "F"]
) -> Callable[[], np.ndarray]:
    """Check runs that alternate between outside and inside, and give what decodes them."""
    check_size(width, height)
    runs = np.array(counts, np.int64)
    if runs.min() < 0 or runs.max() > width * height or runs.sum() != width * height:
        raise ValueError(f"a mask's runs do not add up to its {width}x{height} pixels")
    return lambda: np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(
        height, width, order=order
    )
