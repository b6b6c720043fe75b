"""From low-resolution scores to a frame's own size, on the host."""

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from urnet_ros.runtime.letterbox import Box

_MAX_STEPS = 16  # label pixels along a cell; the fixed-point scores below fit int32 up to here
_LOGIT_UNIT = 128
_MAX_GAP = 30.0  # how far a logit counts as behind the best


def upsample_labels(logits: np.ndarray, box: Box) -> np.ndarray:
    """The best class of bilinearly enlarged logits (hxwxC), without enlarging them.

    Between four scores that agree, their class wins everywhere. Only the cells on a boundary
    are interpolated, and only for the classes that win at their corners.
    """
    top, left, height, width = box.on_grid(logits.shape[:2])
    steps = int(np.clip(2 * round(box.frame[1] / width / 2), 2, _MAX_STEPS))
    best = cv2.copyMakeBorder(logits.argmax(2).astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    corners = np.stack([best[:-1, :-1], best[:-1, 1:], best[1:, :-1], best[1:, 1:]])
    _, rows, columns = corners.shape
    fine = corners[0].repeat(steps, 1).repeat(steps, 0)
    row, column = np.divmod(np.flatnonzero((corners[1:] != corners[0]).any(0)), columns)
    winners = _contest(logits, corners[:, row, column], row, column, steps)
    fine.reshape(rows, steps, columns, steps)[row, :, column] = winners.transpose(2, 0, 1)
    # The first cell starts half a cell outside the input.
    fine = fine[_span(top + 0.5, height, steps), _span(left + 0.5, width, steps)]
    return cv2.resize(fine, box.frame[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _contest(
    logits: np.ndarray, classes: np.ndarray, row: np.ndarray, column: np.ndarray, steps: int
) -> np.ndarray:
    """The winner among four classes (4xN) at each pixel (steps x steps x N) of N cells."""
    height, width, count = logits.shape
    rows = np.stack([np.maximum(row - 1, 0), np.minimum(row, height - 1)])
    columns = np.stack([np.maximum(column - 1, 0), np.minimum(column, width - 1)])
    scores = logits.take((rows[:, None] * width + columns)[:, :, None] * count + classes)
    gaps = np.maximum(scores - scores.max(2, keepdims=True), -_MAX_GAP)
    # Fixed point with the class in the low byte, so that one maximum finds score and class.
    upper, lower = (gaps * _LOGIT_UNIT).astype(np.int32) << 8
    weights = np.arange(1, 2 * steps, 2, dtype=np.int32)[:, None, None]
    start, end = (upper * (2 * steps))[:, None] + (lower - upper)[:, None] * weights
    pixels = (end - start)[:, None] * weights
    pixels += (start * (2 * steps) + classes)[:, None]
    return pixels.max(2).astype(np.uint8)


def upsample_confidence(confidence: np.ndarray, box: Box) -> np.ndarray:
    """Enlarge a uint8 map bilinearly and cut the padding off."""
    down, across = box.frame[0] / box.height, box.frame[1] / box.width
    whole = cv2.resize(confidence, (round(box.canvas[1] * across), round(box.canvas[0] * down)))
    top, left = int(box.top * down), int(box.left * across)
    return np.ascontiguousarray(whole[top : top + box.frame[0], left : left + box.frame[1]])


def upsample_logits(logits: np.ndarray, box: Box) -> np.ndarray:
    """Enlarge hxwxC logits bilinearly to CxHxW, without the padding."""
    top, left, height, width = box.on_grid((2, 2))  # grid_sample spans -1 to 1
    frame = torch.tensor(
        [[width / 2, 0, left + width / 2 - 1], [0, height / 2, top + height / 2 - 1]]
    )
    grid = F.affine_grid(frame[None], [1, 1, *box.frame], align_corners=False)
    planes = torch.from_numpy(logits).permute(2, 0, 1)[None].contiguous()
    return F.grid_sample(planes, grid, padding_mode="border", align_corners=False)[0].numpy()


def _span(start: float, length: float, steps: int) -> slice:
    first = round(start * steps)
    return slice(first, max(first + 1, round((start + length) * steps)))
