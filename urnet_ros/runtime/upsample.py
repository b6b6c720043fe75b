"""Upsamples low-resolution scores to the frame's size, on the CPU."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from urnet_ros.runtime.letterbox import Box

# Scores are fixed-point numbers with the class in their low byte; these bounds fit int32.
_STEPS = 32  # interpolation steps between two samples
_LOGIT_SCALE = 128
_PROBABILITY_SCALE = 2048
_MAX_GAP = 30.0 * _LOGIT_SCALE  # scores are clamped to this far below the best


class _Axis(NamedTuple):
    """How a frame's pixels, along one side, fall into the cells between neighbouring samples."""

    cell_of_pixel: np.ndarray
    samples: np.ndarray  # 2 x cells
    pixels: np.ndarray  # most pixels in a cell x cells; a smaller cell repeats its last
    weights: np.ndarray  # of each such pixel's second sample


@lru_cache(64)
def _axis(start: float, length: float, pixels: int, samples: int) -> _Axis:
    position = np.clip(start + (np.arange(pixels) + 0.5) * length / pixels - 0.5, 0, samples - 1)
    first, begins, cell_of_pixel, counts = np.unique(
        position.astype(np.int32), return_index=True, return_inverse=True, return_counts=True
    )
    members = begins + np.minimum(np.arange(counts.max())[:, None], counts - 1)
    weights = np.round((position[members] - first) * _STEPS).astype(np.int32)
    return _Axis(
        cell_of_pixel, np.stack([first, np.minimum(first + 1, samples - 1)]), members, weights
    )


def upsample_labels(logits: np.ndarray, box: Box) -> np.ndarray:
    """The argmax of bilinearly upsampled logits (hxwxC), without upsampling all of them.

    Between four samples with the same argmax, that class wins everywhere. Only the cells on a
    boundary are interpolated, and only for the classes that win at their corners.
    """
    best = logits.argmax(2).astype(np.uint8)
    return _upsample_argmax(logits, best, (logits.shape[2], 1), _LOGIT_SCALE, box)


def upsample_planes(
    planes: np.ndarray, classes: np.ndarray, box: Box
) -> tuple[np.ndarray, np.ndarray]:
    """As `upsample_labels` for the probabilities (Kxhxw) of some classes.

    Also gives the best probability, hxw, from 0 to 255.
    """
    # Positive floats sort as their bits do, so one maximum finds both a value and its plane.
    bits = planes.view(np.int32)
    bits &= ~255
    bits |= np.arange(len(planes), dtype=np.int32)[:, None, None]
    top = bits.max(0)
    indices = _upsample_argmax(planes, top.astype(np.uint8), (1, top.size), _PROBABILITY_SCALE, box)
    labels = cv2.LUT(indices, np.resize(classes.astype(np.uint8), 256))
    return labels, cv2.convertScaleAbs(top.view(np.float32), alpha=255)


def _upsample_argmax(
    values: np.ndarray, best: np.ndarray, strides: tuple[int, int], scale: int, box: Box
) -> np.ndarray:
    """`strides` are the steps in the flat `values` between two samples and two classes."""
    rows, columns = best.shape
    top, left, height, width = box.on_grid((rows, columns))
    y, x = _axis(top, height, box.frame[0], rows), _axis(left, width, box.frame[1], columns)
    corners = best.take(y.samples, 0).take(x.samples, 2).transpose(0, 2, 1, 3)
    corners = corners.reshape(4, len(y.samples[0]), -1)
    labels = corners[0].take(x.cell_of_pixel, 1).take(y.cell_of_pixel, 0)

    cells = np.flatnonzero((corners[1:] != corners[0]).any(0))
    row, column = np.divmod(cells, corners.shape[2])
    classes = corners.reshape(4, -1).take(cells, 1)
    samples = y.samples.take(row, 1)[:, None] * columns + x.samples.take(column, 1)
    scores = values.take(samples[:, :, None] * strides[0] + classes * np.intp(strides[1]))
    winners = _bilinear_argmax(
        scores * scale, classes, y.weights.take(row, 1), x.weights.take(column, 1)
    )
    pixels = (y.pixels.take(row, 1) * box.frame[1])[:, None] + x.pixels.take(column, 1)
    labels.ravel()[pixels] = winners
    return labels


def _bilinear_argmax(
    scores: np.ndarray, classes: np.ndarray, y: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """The argmax at each pixel of N cells, from the scores (2x2x4xN) of four classes (4xN)."""
    gaps = np.maximum(scores - scores.max(2, keepdims=True), -_MAX_GAP)
    upper, lower = gaps.astype(np.int32) << 8
    start, end = (upper * _STEPS)[:, None] + (lower - upper)[:, None] * y[:, None]
    pixels = (end - start)[:, None] * x[:, None]
    pixels += (start * _STEPS + classes)[:, None]
    return pixels.max(2).astype(np.uint8)  # One maximum finds both the score and its class.


def upsample_confidence(confidence: np.ndarray, box: Box) -> np.ndarray:
    """Upsample a uint8 map bilinearly and crop the padding."""
    fy, fx = box.frame[0] / box.height, box.frame[1] / box.width
    whole = cv2.resize(confidence, (round(box.canvas[1] * fx), round(box.canvas[0] * fy)))
    top, left = int(box.top * fy), int(box.left * fx)
    return np.ascontiguousarray(whole[top : top + box.frame[0], left : left + box.frame[1]])


def upsample_logits(logits: np.ndarray, box: Box) -> np.ndarray:
    """Upsample hxwxC logits bilinearly to CxHxW, without the padding."""
    import torch
    from torch.nn import functional as F

    top, left, height, width = box.on_grid((2, 2))  # grid_sample spans -1 to 1
    frame = torch.tensor(
        [[width / 2, 0, left + width / 2 - 1], [0, height / 2, top + height / 2 - 1]]
    )
    grid = F.affine_grid(frame[None], [1, 1, *box.frame], align_corners=False)
    planes = torch.from_numpy(logits).permute(2, 0, 1)[None].contiguous()
    return F.grid_sample(planes, grid, padding_mode="border", align_corners=False)[0].numpy()
