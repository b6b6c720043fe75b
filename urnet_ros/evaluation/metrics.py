"""Scores from a confusion matrix."""

import numpy as np
from numpy.typing import NDArray


class Confusion:
    """Counts pixels by true class (row) and predicted class (column)."""

    def __init__(self, num_classes: int) -> None:
        self.matrix = np.zeros((num_classes, num_classes), np.int64)

    def add(self, truth: NDArray, predicted: NDArray) -> None:
        """Count a frame; truth that is no class is left out."""
        count = len(self.matrix)
        known = (truth >= 0) & (truth < count)
        cells = truth[known].astype(np.int64) * count + predicted[known]
        self.matrix += np.bincount(cells, minlength=count**2).reshape(count, count)

    @property
    def miou(self) -> float:
        """Mean IoU in percent, over the classes that occur or were predicted."""
        right = self.matrix.diagonal()
        union = self.matrix.sum(0) + self.matrix.sum(1) - right
        return float(100 * np.mean(right[union > 0] / union[union > 0]))

    @property
    def pixel_accuracy(self) -> float:
        return float(100 * self.matrix.trace() / self.matrix.sum())
