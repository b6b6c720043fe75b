"""What several layouts share: stored label ids, depth without a unit, and frames as files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from urnet_ros.data.dataset import Sample
from urnet_ros.data.images import check_turned_alike, read_color, read_image
from urnet_ros.data.label_images import read_labels
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.utils.errors import error_prefix

WHOLE = "all"  # the only split of a data set that has none
_WHITE = 255

Reader = Callable[[Path], np.ndarray]


class LabelIds:
    """Turns the ids that a data set stores into class ids, with 255 for the ignored ones."""

    def __init__(self, classes: Mapping[int, int], ignored: Iterable[int], hint: str = "") -> None:
        ids = {**classes, **dict.fromkeys(ignored, UNLABELLED)}
        self.description = (
            f"the classes have ids {min(classes)} to {max(classes)}, and "
            f"{', '.join(map(str, ignored)) or 'none'} is ignored"
        )
        self.classes, self._hint = classes, hint
        self._white = _WHITE if _WHITE in classes else 1  # in a 1-bit image
        # Both ends of the table stand for every id beyond them.
        self._first = min(0, *ids) - 1
        self._table = np.full(max(ids) - self._first + 2, -1, np.int16)
        self._table[np.array(list(ids)) - self._first] = list(ids.values())

    @classmethod
    def from_one(cls, count: int, ignored: Iterable[int] = (0,)) -> "LabelIds":
        """The convention of most published sets: classes count from 1."""
        return cls({stored: stored - 1 for stored in range(1, count + 1)}, ignored)

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        if stored.dtype == bool:
            stored = np.where(stored, self._white, 0)
        labels = self._table.take(stored.astype(np.intp) - self._first, mode="clip")
        if labels.min() < 0:
            found = stored[labels < 0][0]
            raise ValueError(f"it holds the label {found}, but {self.description}{self._hint}")
        return labels.astype(np.uint8)

    def read(self, path: Path, reader: Reader = read_labels) -> np.ndarray:
        """Read a label image."""
        stored = reader(path)
        with error_prefix(path):
            return self(stored)


def relative(depth: np.ndarray) -> np.ndarray:
    """Scale depth that has no unit to at most 1. Its 0 is the nearest point, and no hole."""
    depth = np.nan_to_num(depth.astype(np.float32), posinf=0, neginf=0)
    return np.maximum(depth / max(depth.max(), np.float32(1e-6)), np.float32(1e-4))


def read_relative_depth(path: Path) -> np.ndarray:
    """Read a grey picture of depth in which near is dark."""
    picture = read_image(path)
    if picture.ndim == 3:
        if np.ptp(picture[::8, ::8, :3], axis=2).mean() > 8:  # more than JPEG's noise
            raise ValueError(f"{path}: depth is a colour picture; expected grey, near being dark")
        picture = picture[..., 1]
    return relative(picture)


def resized_like(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For the sets whose depth was made at another size than the image that it covers."""
    return cv2.resize(image, other.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def checked_labels(rgb: np.ndarray, labels: np.ndarray, source: object) -> np.ndarray:
    """Return `labels` if they have the colour image's size."""
    if labels.shape != rgb.shape[:2]:
        sizes = ["{1}x{0}".format(*x.shape) for x in (labels, rgb)]
        raise ValueError(f"{source} is {sizes[0]} but its colour image is {sizes[1]}")
    return labels


@dataclass(frozen=True)
class FrameFiles:
    """Reads frames that are a colour, a depth and a label file each."""

    files: Mapping[str, tuple[Path, ...]]
    read_depth: Reader
    read_labels: Reader

    def __call__(self, name: str) -> Sample:
        color, depth, labels = self.files[name]
        rgb = read_color(color)
        truth, distances = self.read_labels(labels), self.read_depth(depth)
        for partner in (truth, distances):
            check_turned_alike(color, rgb, partner)
        return Sample(name, rgb, distances, checked_labels(rgb, truth, labels), depth)
