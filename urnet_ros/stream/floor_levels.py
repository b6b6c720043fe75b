"""The parallel planes in one frame's floor: the ground, and what steps and drops lead to."""

from typing import NamedTuple

import numpy as np

from urnet_ros.stream.samples import COARSE, Samples, class_mask

_RANGE = 4.0  # metres; farther depth is too noisy to fit
_POINTS = 500
_MIN_POINTS = 15
_MIN_WIDTH = 0.03  # standard deviation in metres: a line of points fixes no plane
_BIN = 0.01  # metres
_HEIGHTS = (0.02, 5.0)  # metres that a camera may be above the floor
_LAG = 2  # points between a chord's ends
_CHORD = 0.4  # metres, at most
_WALL = 0.15  # metres within which a wall and its reflection are one plane
_THICKNESS = 0.018  # metres on either side of a level
_SEPARATION = 0.035  # metres between levels
_MAX_LEVELS = 3
_TRIPLES = np.random.default_rng(0).random((3, 24))  # fixed, so that results repeat


class Level(NamedTuple):
    """A patch of flat floor."""

    drop: float  # metres below the camera
    centre: np.ndarray
    reach: float  # metres along the floor, from below the camera to its near edge


def find_levels(samples: Samples, guess: np.ndarray | None) -> tuple[np.ndarray, list[Level]]:
    """Give the floor's upward normal and its levels, the largest first. `guess` is a normal.

    All levels share one normal, so a step cannot tilt the fit and a thin strip is enough.
    """
    points = samples.coarse_points
    usable = samples.is_floor[COARSE] & (points[2] < _RANGE)
    up, levels = _fit(points, usable, guess)
    if levels:  # A glossy floor may show more of a wall's reflection than of itself.
        on_plane = np.abs(up.astype(np.float32) @ points.reshape(3, -1) + levels[0].drop) < _WALL
        on_plane = on_plane.reshape(usable.shape) & (points[2] > 0)
        is_wall = class_mask(samples.labels[COARSE], samples.label_set.wall_ids) > 0
        walls, floors = (np.count_nonzero(x & on_plane) for x in (is_wall, usable))
        if walls > floors and 2 * walls > np.count_nonzero(is_wall & (points[2] > 0)):
            return _fit(points, usable & ~on_plane, guess)
    return up, levels


def _fit(
    grid: np.ndarray, usable: np.ndarray, guess: np.ndarray | None
) -> tuple[np.ndarray, list[Level]]:
    if np.count_nonzero(usable) < 2 * _MIN_POINTS:
        return np.zeros(3), []
    points = grid.reshape(3, -1).take(_spread(usable), 1)
    column, row = np.divmod(_spread(usable.T), len(usable))
    normals = _normals(points)
    if guess is not None:
        normals[0] = guess
    up = _local_normal(normals, points, grid[:, row, column])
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
        levels.append(Level(drop, centre, max(squared - drop**2, 0) ** 0.5))
    return up, levels


def _spread(mask: np.ndarray) -> np.ndarray:
    """Give the flat indices of some marked samples, evenly spread."""
    chosen = np.flatnonzero(mask)
    return chosen[np.arange(_POINTS) * len(chosen) // _POINTS] if len(chosen) > _POINTS else chosen


def _normals(points: np.ndarray) -> np.ndarray:
    """Give the unit normals of some triples, as rows, facing the camera."""
    a, b, c = (points[:, x] for x in (_TRIPLES * points.shape[1]).astype(np.intp))
    u, v = b - a, c - a
    normals = u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]
    normals[0, ~normals.any(0)] = 1  # for a triple on one line, any will do
    return (normals / np.copysign(np.sqrt((normals**2).sum(0)), -(normals * a).sum(0))).T


def _local_normal(normals: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> np.ndarray:
    """Choose and refine the normal of the short chords between points. Few cross a step."""
    chords = np.hstack([x[:, _LAG:] - x[:, :-_LAG] for x in (by_row, by_column)])
    depths = np.concatenate([by_row[2, _LAG:], by_column[2, _LAG:]])
    # Near points count for more: they are less noisy, and a reflection always reads far.
    weights = ((chords * chords).sum(0) < _CHORD**2) / depths

    def agreement(normal: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.square(normal @ chords * (1 / _BIN)))

    up = normals[(agreement(normals) @ weights).argmax()]
    for _ in range(3):
        axis = np.linalg.eigh(chords * (weights * agreement(up) ** 2) @ chords.T)[1][:, 0]
        up = axis if axis @ up > 0 else -axis
    return up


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
