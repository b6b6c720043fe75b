"""The parallel planes in one frame's floor: the ground, and what steps and drops lead to."""

import math
from typing import NamedTuple

import numpy as np

from urnet_ros.stream.samples import Samples, spread
from urnet_ros.stream.walls import Walls, triangle_normals

_POINTS = 300
_MIN_POINTS = 12  # of a level
_MAX_LEVELS = 3
_TRIPLES = np.random.default_rng(0).random((3, 128))  # fixed, so that results repeat
_TRIPLES_WITH_GUESS = 16
_GUESS_BONUS = 1.3
_STILL_FITS = 0.7  # the share of points on one level at which the guess needs no search
_UNCHANGED = math.cos(math.radians(1))  # so near the guess, one refinement is enough
_RELATIVE_BIN = 0.008  # of a level's distance below the camera, as depth's noise is
# In metres:
_RANGE = 4.0  # farther depth is too noisy to fit
_HEIGHTS = (0.03, 5.0)  # that a camera may be above the floor
_MIN_WIDTH = 0.03  # standard deviation: a line of points fixes no plane
_WALL_WEIGHT = 0.15  # walls count as much as floor whose points have this standard deviation
_BIN = 0.01
_THICKNESS = 0.018  # on either side of a level
_SEPARATION = 0.035  # between levels


class Level(NamedTuple):
    """A patch of flat floor."""

    below_camera: float  # metres
    centre: np.ndarray
    near_angle: float  # radians from straight down to its near edge


def find_levels(samples: Samples, guess: np.ndarray | None) -> tuple[np.ndarray, list[Level]]:
    """Give the floor's upward normal and its levels, the largest first. `guess` is a normal.

    All levels share one normal, so a step cannot tilt the fit and a thin strip is enough.
    """
    chosen = spread(samples.is_floor & (samples.depth < _RANGE), _POINTS)
    if len(chosen) < 4 * _MIN_POINTS:
        return np.zeros(3), []
    points, walls = samples.points.reshape(3, -1).take(chosen, 1), Walls(samples, _RANGE)
    up, groups = guess, [] if guess is None else _groups(points, guess)
    if up is None or not groups or groups[0].shape[1] < _STILL_FITS * len(chosen):
        up = _best_normal(points, walls, guess)
        points = points[:, _is_not_reflection(samples, chosen, up)]
        groups = _groups(points, up)
        if guess is None or up @ guess < _UNCHANGED:
            up = _refined(up, groups, walls)
            groups = [] if up is None else _groups(points, up)
    if up is None or (up := _refined(up, groups, walls)) is None or walls.are_facing(up):
        return np.zeros(3), []
    return up, [_level(group, up) for group in groups]


def _refined(up: np.ndarray, groups: list[np.ndarray], walls: Walls) -> np.ndarray | None:
    """Fit one normal to all the levels and the walls, or give None if they do not fix it."""
    if not groups:
        return None
    centred = np.hstack([x - x.sum(1, keepdims=True) / x.shape[1] for x in groups])
    covariance = centred @ centred.T / centred.shape[1]
    variances, axes = np.linalg.eigh(covariance + _WALL_WEIGHT**2 * walls.scatter(up))
    if variances[1] < _MIN_WIDTH**2:
        return None
    return axes[:, 0] if axes[:, 0] @ up > 0 else -axes[:, 0]


def _level(points: np.ndarray, up: np.ndarray) -> Level:
    centre = points.sum(1) / points.shape[1]
    below = -float(up @ centre)
    squared = np.partition((points * points).sum(0), _MIN_POINTS // 3)[_MIN_POINTS // 3]
    return Level(below, centre, math.acos(min(abs(below) / squared**0.5, 1)))


def _best_normal(points: np.ndarray, walls: Walls, guess: np.ndarray | None) -> np.ndarray:
    """Choose among the guess and the normals of random triples, as RANSAC does."""
    triples = _TRIPLES if guess is None else _TRIPLES[:, :_TRIPLES_WITH_GUESS]
    corners = (points.take(x, 1) for x in (triples * points.shape[1]).astype(np.intp))
    normals, bonus = triangle_normals(*corners).T, np.ones(triples.shape[1])
    if guess is not None:
        normals[0], bonus[0] = guess, _GUESS_BONUS
    return normals[(_sharpness(normals, points) * walls.support(normals) * bonus).argmax()]


def _sharpness(normals: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Score each normal by how few heights the points have along it.

    Near points weigh more: they are less noisy, and a reflection always reads far.
    """
    distances = np.clip(-normals @ points, *_HEIGHTS) * (1 / _HEIGHTS[0])
    size = int(math.log(_HEIGHTS[1] / _HEIGHTS[0]) / _RELATIVE_BIN) + 2
    bins = (np.log(distances) * (1 / _RELATIVE_BIN)).astype(np.intp)
    bins += size * np.arange(len(normals))[:, None]
    weights = np.tile(1 / points[2], len(normals))
    counts = np.bincount(bins.ravel(), weights, size * len(normals)).reshape(-1, size)
    counts = counts[:, 1:-2]  # without what was clipped
    return np.einsum("ij,ij->i", counts[:, 1:], counts[:, 1:] + counts[:, :-1])


def _is_not_reflection(samples: Samples, chosen: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Mark the chosen samples that do not lie on something upright.

    A glossy floor may show nothing but a wall's reflection. The floor is then at its top.
    """
    grid = samples.points.reshape(3, -1)
    points, is_flat = grid.take(chosen, 1), np.ones(len(chosen), bool)
    step = samples.depth.shape[1] if abs(up[1]) > abs(up[0]) else 1
    for neighbours in (grid.take(chosen + x, 1, mode="clip") for x in (-step, step)):
        chords = neighbours - points
        is_flat &= (2 * np.square(up @ chords) <= (chords * chords).sum(0)) | (neighbours[2] == 0)
    if np.count_nonzero(is_flat) > len(chosen) / 3:
        return is_flat
    distances = -up @ points
    return distances < np.sort(distances)[len(distances) // 10] + 2 * _THICKNESS


def _groups(points: np.ndarray, up: np.ndarray) -> list[np.ndarray]:
    """Give the points of each peak in the heights, the largest first."""
    distances = -up @ points
    bins = (distances[(distances > _HEIGHTS[0]) & (distances < _HEIGHTS[1])] * (1 / _BIN)).astype(
        np.intp
    )
    counts = np.convolve(np.bincount(bins, minlength=3), [1, 1, 1], "same")
    is_peak = counts >= _MIN_POINTS
    for shift in 1, 2:
        is_peak[shift:] &= counts[shift:] >= counts[:-shift]
        is_peak[:-shift] &= counts[:-shift] >= counts[shift:]
    groups: list[np.ndarray] = []
    taken: list[float] = []
    for peak in sorted(np.flatnonzero(is_peak).tolist(), key=lambda x: -counts[x])[
        : 2 * _MAX_LEVELS
    ]:
        below = float(distances[np.abs(distances - (peak + 0.5) * _BIN) < _THICKNESS].mean())
        if len(groups) < _MAX_LEVELS and all(abs(below - x) > _SEPARATION for x in taken):
            inside = np.flatnonzero(np.abs(distances - below) < _THICKNESS)
            if len(inside) >= _MIN_POINTS:
                groups.append(points.take(inside, 1))
                taken.append(below)
    return groups
