"""From coarse class probabilities to full-size labels whose edges follow depth and colour.

Probabilities diffuse between cells of similar colour and depth, first on the logits' grid and then
at twice its resolution, so a boundary moves to the nearest edge in the image.
"""

import cv2
import numpy as np

from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime.letterbox import Box
from urnet_ros.runtime.upsample import upsample_confidence, upsample_planes
from urnet_ros.stream.thumbnail import Thumbnail

_COARSE_STEPS, _FINE_STEPS = (4, 2, 1), (1,)  # distances in cells
_COLOR_SCALE = 20.0  # of 255; this difference cuts the exchange between two cells to 1/e
_DEPTH_SCALE = 0.05  # the same, as a share of the depth
_RATE = 0.45  # of the difference; 0.5 would leave a checkerboard undamped
_MIN_PEAK = 0.35  # a class that is nowhere more probable is left out, for speed

Exchange = tuple[int, np.ndarray]  # a distance in the flattened image, and a weight for each cell


class EdgeUpsampler:
    """Upsamples one frame's probabilities, given that frame at their size and at twice that."""

    def __init__(self, fine: Thumbnail, coarse: Thumbnail, box: Box) -> None:
        self._coarse, self._fine = _exchanges(coarse, _COARSE_STEPS), _exchanges(fine, _FINE_STEPS)
        self._box = box

    def __call__(self, probabilities: np.ndarray, exponent: float) -> Segmentation:
        """The confidence is the best of the hxwxC probabilities, to the power `exponent`."""
        rows, columns, count = probabilities.shape
        planes = cv2.transpose(probabilities.reshape(-1, count))
        peaks = planes.max(1)
        classes = np.flatnonzero(peaks >= min(_MIN_PEAK, peaks.max()))
        planes = planes[classes]
        _diffuse(planes, self._coarse)
        doubled = np.empty((len(classes), 2 * rows, 2 * columns), np.float32)
        for plane, out in zip(planes, doubled, strict=True):
            cv2.resize(plane.reshape(rows, columns), out.shape[::-1], out)
        _diffuse(doubled.reshape(len(classes), -1), self._fine)
        labels, best = upsample_planes(doubled, classes, self._box)
        table = np.rint(255 * np.linspace(0, 1, 256) ** exponent).astype(np.uint8)
        return Segmentation(labels, upsample_confidence(cv2.LUT(best, table), self._box))


def _exchanges(image: Thumbnail, steps: tuple[int, ...]) -> list[Exchange]:
    """How much each cell exchanges with the one a step to its right, and a step below."""
    columns = image.log_depth.shape[1]
    color, depth = image.color.reshape(1, -1, 3), image.log_depth.ravel()
    scale = np.full((1, 3), 1 / (3 * _COLOR_SCALE), np.float32)
    exchanges = []
    for step in steps:
        for shift in (step, step * columns):
            color_change = cv2.absdiff(color[:, shift:], color[:, :-shift]).astype(np.float32)
            depth_change = np.fmax(np.abs(depth[shift:] - depth[:-shift]), 0)  # 0 beside a hole
            distance = cv2.transform(color_change, scale).ravel() + depth_change / np.float32(
                _DEPTH_SCALE
            )
            weight = np.exp(-distance) * np.float32(_RATE)
            if shift == step:  # nothing crosses from the end of a row to the start of the next
                for column in range(columns - step, columns):
                    weight[column::columns] = 0
            exchanges.append((shift, weight))
    return exchanges


def _diffuse(planes: np.ndarray, exchanges: list[Exchange]) -> None:
    """In place. `planes` is classes x cells."""
    for shift, weight in exchanges:
        flux = planes[:, shift:] - planes[:, :-shift]
        flux *= weight
        planes[:, :-shift] += flux
        planes[:, shift:] -= flux
