"""The result of labelling one frame."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from urnet_ros.labels.label_set import UNLABELLED


@dataclass(frozen=True)
class Segmentation:
    """A frame's class ids, and their confidence from 0 to 255."""

    labels: NDArray[np.uint8]
    confidence: NDArray[np.uint8]

    def thresholded(self, threshold: float) -> "Segmentation":
        """Give the label 255 to pixels with less confidence than `threshold`, from 0 to 1."""
        if not threshold:
            return self
        is_below = self.confidence < math.ceil(threshold * 255)
        return Segmentation(self.labels | is_below * np.uint8(UNLABELLED), self.confidence)


def validate_threshold(value: float) -> float:
    """Refuse anything but a number from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= value <= 1):
        raise ValueError(f"threshold is {value!r}; expected a number from 0 to 1")
    return float(value)
