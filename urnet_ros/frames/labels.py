"""Classes with their colours, and the result of labelling a frame."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

UNLABELLED = 255


@dataclass(frozen=True)
class LabelSet:
    """Class names and their RGB colours; a class's id is its position."""

    names: tuple[str, ...]
    colors: tuple[tuple[int, ...], ...]

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "LabelSet":
        """Give each class a colour of its own."""
        hues = [colorsys.hsv_to_rgb(i * 0.618 % 1, 0.8, 1 - i % 3 / 5) for i in range(len(names))]
        return cls(tuple(names), tuple(tuple(round(255 * c) for c in hue) for hue in hues))


@dataclass(frozen=True)
class Segmentation:
    """A frame's class ids, and their confidence from 0 to 255."""

    labels: NDArray[np.uint8]
    confidence: NDArray[np.uint8]
