"""Accuracy from a confusion matrix, and how well confidence predicts it. Scores are percent."""

import cv2
import numpy as np
from numpy.typing import NDArray

from urnet_ros.labels.label_set import UNLABELLED

CALIBRATION_BINS = 15
_LEVELS = 256
_BOUNDARY_WIDTH = 0.02  # of the image's diagonal


def histogram(*images: NDArray[np.uint8], where: NDArray[np.bool_] | None = None) -> NDArray:
    """Count each value of one image, or each pair of two; several times as fast as `bincount`."""
    rows = [image.reshape(1, -1) for image in images]
    mask = None if where is None else where.reshape(1, -1).view(np.uint8)
    n = len(images)
    counts = cv2.calcHist(rows, list(range(n)), mask, [_LEVELS] * n, [0, _LEVELS] * n)
    return counts.astype(np.int64).reshape([_LEVELS] * n)


class Confusion:
    """Counts pixels by true class (row) and predicted class (column)."""

    def __init__(self, num_classes: int) -> None:
        self._counts = np.zeros((num_classes, num_classes + 1), np.int64)
        self.matrix = self._counts[:, :-1]
        self.unlabelled = self._counts[:, -1]  # predicted as no class: a miss, but no false alarm

    def add(self, truth: NDArray, predicted: NDArray) -> None:
        """Count a frame; truth that is no class is left out."""
        count = len(self.matrix)
        if truth.dtype == predicted.dtype == np.uint8 and count < _LEVELS:
            pairs = histogram(truth, predicted)[:count]
            self.matrix += pairs[:, :count]
            self.unlabelled += pairs[:, count:].sum(1)
            return
        known = (truth >= 0) & (truth < count)
        columns = np.minimum(predicted[known].astype(np.int64), count)
        cells = truth[known].astype(np.int64) * (count + 1) + columns
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(count, -1)

    @property
    def pixels(self) -> NDArray:
        """How many true pixels each class has."""
        return self._counts.sum(1)

    @property
    def iou(self) -> NDArray:
        """Each class's IoU; NaN for one that neither occurs nor was predicted."""
        right = self.matrix.diagonal()
        return _percent(right, self.pixels + self.matrix.sum(0) - right)

    @property
    def accuracy(self) -> NDArray:
        """Each class's share of pixels that were found; NaN for one that does not occur."""
        return _percent(self.matrix.diagonal(), self.pixels)

    @property
    def miou(self) -> float:
        """Mean IoU over the classes that occur or were predicted."""
        return float(np.nanmean(self.iou))

    @property
    def mean_accuracy(self) -> float:
        """Mean accuracy over the classes that occur."""
        return float(np.nanmean(self.accuracy))

    @property
    def pixel_accuracy(self) -> float:
        """The share of all labelled pixels that are right."""
        return float(_percent(self.matrix.trace(), self.pixels.sum()))


class BoundaryIoU:
    """IoU near boundaries only (Cheng et al., 2021). The image's own border is no boundary."""

    def __init__(self) -> None:
        self._pairs = np.zeros((_LEVELS, _LEVELS), np.int64)

    def add(self, truth: NDArray[np.uint8], predicted: NDArray[np.uint8]) -> None:
        reach = max(1, round(_BOUNDARY_WIDTH * np.hypot(*truth.shape)))
        kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
        bands = (
            x | (cv2.erode(x, kernel) == cv2.dilate(x, kernel)) * np.uint8(UNLABELLED)
            for x in (truth, predicted)
        )
        self._pairs += histogram(*bands, where=truth != UNLABELLED)

    @property
    def iou(self) -> NDArray:
        """For each id; NaN for one that has no boundary."""
        both = self._pairs.diagonal()
        return _percent(both, self._pairs.sum(0) + self._pairs.sum(1) - both)


class Reliability:
    """Counts right and wrong pixels at each of the 256 levels of confidence."""

    def __init__(self) -> None:
        self._pixels, self._right = np.zeros((2, _LEVELS), np.int64)

    def add(self, confidence: NDArray, is_right: NDArray, counts: NDArray | None = None) -> None:
        """Count all pixels, or those that `counts` marks."""
        self._pixels += histogram(confidence, where=counts)
        self._right += histogram(
            confidence, where=is_right if counts is None else is_right & counts
        )

    def bins(self) -> list[dict[str, float]]:
        """Give the mean confidence, accuracy and share of pixels of each bin that has any."""
        levels, pixels = np.arange(_LEVELS), self._pixels
        bin_ = np.minimum(levels * CALIBRATION_BINS // 255, CALIBRATION_BINS - 1)
        sums = (np.bincount(bin_, x) for x in (pixels, pixels * levels / 255, self._right))
        return [
            {
                "confidence": 100 * confident / n,
                "accuracy": 100 * right / n,
                "share": 100 * n / pixels.sum(),
            }
            for n, confident, right in zip(*sums, strict=True)
            if n
        ]

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        return sum(x["share"] / 100 * abs(x["confidence"] - x["accuracy"]) for x in self.bins())


def _percent(part: NDArray, whole: NDArray) -> NDArray:
    with np.errstate(invalid="ignore"):
        return 100 * part / whole
