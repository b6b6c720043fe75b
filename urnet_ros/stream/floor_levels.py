"""The parallel planes in one frame's floor: the ground, and what steps and drops lead to."""

import math
from typing import NamedTuple

import numpy as np

from urnet_ros.stream.samples import COARSE, Samples, class_mask

_RANGE = 4.0  # metres; farther depth is too noisy to fit
_POINTS = 500
_MIN_POINTS = 15
_MIN_WIDTH = 0.03  # standard deviation in metres: a line of points fixes no plane
_BIN = 0.01  # metres
_HEIGHTS = (0.02, 5.0)  # metres that a camera may be above the floor
_LOW_CAMERA = 0.3  # metres
_LAG = 2  # points between a chord's ends
_CHORD = 0.4  # metres, at most
_CHORD_NOISE = 0.005  # metres
_SMOOTH = 0.45  # the share of chords that lie flat in a floor that reads smooth
_FEW_PLANES = 32  # which are enough for such a floor
_GUESSES = 8  # planes that take the guessed normal
_WALL = 0.25  # of its distance, within which a wall and its reflection are one plane
_THICKNESS = 0.018  # metres on either side of a level
_SEPARATION = 0.035  # metres between levels
_MAX_LEVELS = 3
_TRIPLES = np.random.default_rng(0).random((3, 128))  # fixed, so that results repeat


class Level(NamedTuple):
    """A patch of flat floor."""

    drop: float  # metres below the camera
    centre: np.ndarray
    reach: float  # radians from straight down to its near edge


def find_levels(samples: Samples, guess: np.ndarray | None) -> tuple[np.ndarray, list[Level]]:
    """Give the floor's upward normal and its levels, the largest first. `guess` is a normal.

    All levels share one normal, so a step cannot tilt the fit and a thin strip is enough.
    """
    points = samples.coarse_points
    usable = samples.is_floor[COARSE] & (points[2] < _RANGE)
    up, levels = _fit(points, usable, guess)
    if levels:  # A glossy floor may show more of a wall's reflection than of itself.
        heights = (up @ points.reshape(3, -1)).reshape(usable.shape) + levels[0].drop
        margin = _WALL * levels[0].drop
        is_wall = class_mask(samples.labels[COARSE], samples.label_set.wall_ids) > 0
        walls = np.abs(heights[is_wall & (points[2] > 0)])
        if 2 * np.count_nonzero(walls < margin) > max(len(walls), np.count_nonzero(usable)):
            return _fit(points, usable & (heights > margin / 4), guess)
    return up, levels


def _fit(
    grid: np.ndarray, usable: np.ndarray, guess: np.ndarray | None
) -> tuple[np.ndarray, list[Level]]:
    if np.count_nonzero(usable) < 2 * _MIN_POINTS:
        return np.zeros(3), []
    points = grid.reshape(3, -1).take(_spread(usable), 1)
    column, row = np.divmod(_spread(usable.T), len(usable))
    normals, corners = _planes(points)
    if guess is not None:
        normals[:_GUESSES] = guess
    up = _local_normal(normals[:_FEW_PLANES], points, grid[:, row, column])
    if up is None:
        up = _best_supported(normals, corners, points)
    for _ in range(2):
        if not (groups := _groups(points, up)):
            return up, []
        centres = [group.sum(1) / group.shape[1] for group in groups]
        centred = np.hstack(
            [x - centre[:, None] for x, centre in zip(groups, centres, strict=True)]
        )
        variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
        if variances[1] < _MIN_WIDTH**2 or centred.shape[1] < points.shape[1] / 5:
            return up, []
        up = axes[:, 0] if axes[:, 0] @ up > 0 else -axes[:, 0]
    levels = []
    for group, centre in zip(groups, centres, strict=True):
        drop = -float(up @ centre)
        squared = np.partition((group * group).sum(0), _MIN_POINTS // 3)[_MIN_POINTS // 3]
        levels.append(Level(drop, centre, math.acos(min(abs(drop) / squared**0.5, 1))))
    return up, levels


def _spread(mask: np.ndarray) -> np.ndarray:
    """Give the flat indices of some marked samples, evenly spread."""
    chosen = np.flatnonzero(mask)
    return chosen[np.arange(_POINTS) * len(chosen) // _POINTS] if len(chosen) > _POINTS else chosen


def _planes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the unit normals of some triples, facing the camera, and a corner of each, as rows."""
    a, b, c = (points[:, x] for x in (_TRIPLES * points.shape[1]).astype(np.intp))
    u, v = b - a, c - a
    normals = u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]
    normals[0, ~normals.any(0)] = 1  # for a triple on one line, any will do
    return (normals / np.copysign(np.sqrt((normals**2).sum(0)), -(normals * a).sum(0))).T, a.T


def _local_normal(
    normals: np.ndarray, by_row: np.ndarray, by_column: np.ndarray
) -> np.ndarray | None:
    """Choose and refine the normal of the short chords between points, of which few cross a step.

    Give None if the floor reads too rough for that.
    """
    chords = np.hstack([x[:, _LAG:] - x[:, :-_LAG] for x in (by_row, by_column)])
    depths = np.concatenate([by_row[2, _LAG:], by_column[2, _LAG:]])
    weights = ((chords * chords).sum(0) < _CHORD**2) * _nearness(depths)

    view = by_row.mean(1)

    def agreement(normal: np.ndarray) -> np.ndarray:
        drop = np.abs(normal @ view)[..., None]
        margin = _margin(_CHORD_NOISE, drop)
        return margin**2 / (margin**2 + np.square(normal @ chords) + 1e-12)

    # A plane through the camera holds all the chords of some rows, so both kinds must agree.
    scores, half = agreement(normals) * weights, len(weights) // 2
    up = normals[(scores[:, :half].sum(1) * scores[:, half:].sum(1)).argmax()]
    for _ in range(3):
        # Least squares along the view, where depth's noise is, and not along the normal.
        spread = chords * (weights * agreement(up) ** 2) @ chords.T
        up = np.linalg.solve(spread + 1e-9 * np.eye(3), -view)
        up /= np.linalg.norm(up)
    return up if agreement(up) @ weights > _SMOOTH * weights.sum() else None


def _best_supported(normals: np.ndarray, corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Choose the plane with most points on it, and give its normal."""
    drops = -(normals * corners).sum(1, keepdims=True)
    heights = normals @ points + drops
    votes = np.abs(heights) < _margin(_THICKNESS, drops)
    return normals[(votes @ _nearness(points[2])).argmax()]


def _margin(metres: float, drop: np.ndarray) -> np.ndarray:
    """Narrow a margin for planes near the camera, which hold pixels whatever their depth."""
    return metres * np.minimum(drop * (1 / _LOW_CAMERA), 1)


def _nearness(depths: np.ndarray) -> np.ndarray:
    """Weigh near points more: they are less noisy, and a reflection always reads far."""
    return 1 / depths


def _groups(points: np.ndarray, up: np.ndarray) -> list[np.ndarray]:
    """Give the points of each peak in the heights, the largest first."""
    drops = -up @ points
    bins = (drops[(drops > _HEIGHTS[0]) & (drops < _HEIGHTS[1])] * (1 / _BIN)).astype(np.intp)
    counts = np.convolve(np.bincount(bins, minlength=3), [1, 1, 1], "same")
    left, groups, apart = counts.copy(), [], round(_SEPARATION / _BIN)
    for _ in range(_MAX_LEVELS):
        peak = int(left.argmax())
        if left[peak] < _MIN_POINTS:
            break
        around = slice(max(peak - apart + 1, 0), peak + apart)
        if counts[peak] == counts[around].max():  # or it is the slope of a larger peak
            inside = np.abs(drops - (peak + 0.5) * _BIN) < _THICKNESS
            inside = np.abs(drops - drops[inside].mean()) < _THICKNESS
            if np.count_nonzero(inside) >= _MIN_POINTS:
                groups.append(points[:, inside])
        left[around] = 0
    return groups
