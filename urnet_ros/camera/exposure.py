"""Whether the colour camera sees anything, and how much a dim image must be brightened."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres

_BLOCKS = (32, 24)
# Of 255. Real frames have a contrast of 37 or more, and a room at a thirtieth of its light has 6.
_MIN_CONTRAST = 4
_MIN_DETAIL = 0.04  # of the contrast; a light leak or a finger's glow is smoother
_DARK, _GLARE, _WHITE = 20, 230, 245  # a featureless image beyond these is no wall
_DIM_WALL = 60
_BLACK_BLOCK, _WHITE_BLOCK = 12, 250
_MAX_CLIPPED, _MAX_CLIPPED_REGION = 0.6, 0.45  # of the blocks; real frames have up to 0.4
_BRIGHT_ENOUGH = 100  # The network loses accuracy on an image whose highlights are darker.
_MAX_GAIN = 20.0


class Exposure(NamedTuple):
    """`blind` marks the blocks of the image that show nothing, and `reason` says why."""

    gain: float = 1.0
    blind: np.ndarray | None = None
    reason: str = ""


def assess_exposure(rgb: np.ndarray, depth: np.ndarray) -> Exposure:
    """Judge by the means of coarse blocks, in which sensor noise averages out."""
    step = max(1, min(rgb.shape[:2]) // 240)
    size = min(_BLOCKS[0], rgb.shape[1]), min(_BLOCKS[1], rgb.shape[0])
    per_block = [
        max(1, side // step // count) for side, count in zip(rgb.shape[1::-1], size, strict=True)
    ]
    sample = cv2.resize(rgb, np.multiply(size, per_block).tolist(), interpolation=cv2.INTER_NEAREST)
    means = cv2.resize(sample.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    ranked = np.sort(means.reshape(-1, 3), axis=0)
    low, high = ranked[len(ranked) // 50], ranked[-1 - len(ranked) // 50]
    contrast, brightest = float((high - low).max()), float(high.max())
    noise = _noise(sample) / math.sqrt(math.prod(per_block))
    is_even = contrast <= _MIN_CONTRAST + 6 * noise
    if is_even or _detail(means) <= _MIN_DETAIL * contrast + 4 * noise:
        is_lit = brightest >= _DARK and low.min() <= (_WHITE if is_even else _GLARE)
        is_flat = _is_flat(depth)
        # Stereo cameras find no depth on a blank wall, which is neutral and unevenly lit.
        is_neutral = high.min() > max(_DIM_WALL, brightest / 2)
        if is_lit and (is_neutral and not is_even if is_flat is None else is_flat):
            return Exposure()
        shade = "featureless" if is_lit else "black" if brightest < _DARK else "white"
        return Exposure(1.0, np.ones(size[::-1], bool), f"the colour image is {shade}")
    gain = min(max(1.0, _BRIGHT_ENOUGH / brightest), _MAX_GAIN)
    red, green, blue = cv2.split(means)
    is_black = cv2.max(cv2.max(red, green), blue) < _BLACK_BLOCK / gain
    clipped = is_black | (cv2.min(cv2.min(red, green), blue) > _WHITE_BLOCK)
    if clipped.mean() > _MAX_CLIPPED or _largest_region(clipped) > _MAX_CLIPPED_REGION:
        return Exposure(
            gain, clipped, f"{clipped.mean():.0%} of the colour image is black or white"
        )
    return Exposure(gain)


def _largest_region(mask: np.ndarray) -> float:
    """The share of the image that the mask's largest connected part covers."""
    _, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return np.bincount(regions[mask], minlength=1).max() / mask.size


def _detail(means: np.ndarray) -> float:
    """How far the sharpest few blocks stand out from their neighbours."""
    detail = cv2.absdiff(means, cv2.blur(means, (3, 3)))[1:-1, 1:-1].ravel()
    rank = len(detail) - 1 - len(detail) // 200
    return float(np.partition(detail, rank)[rank]) if len(detail) else np.inf


def _noise(rgb: np.ndarray) -> float:
    """Estimate the pixels' standard deviation from second differences, which ignore a slope."""
    differences = np.diff(rgb[::8, :256, 1].astype(np.int16), n=2)
    return float(np.median(np.abs(differences))) / 1.65 if differences.size else 0.0


def _is_flat(depth: np.ndarray) -> bool | None:
    """Whether depth shows one plane, on which its inverse is linear in the pixel's position.

    None: there is too little depth to tell.
    """
    metres = to_metres(depth[::8, ::8])
    rows, columns = np.nonzero(metres)
    if len(rows) < 0.05 * metres.size:
        return None
    inverse, terms = 1 / metres[rows, columns], np.column_stack([rows, columns, np.ones(len(rows))])
    error = terms @ np.linalg.lstsq(terms, inverse, rcond=None)[0] / inverse - 1
    return bool(np.mean(np.abs(error) < 0.05) > 0.9)
