"""What a frame's walls say about which way is up."""

import math

import numpy as np

from urnet_ros.stream.samples import COARSE, Samples, class_mask, spread

_PATCHES = 200
_ENOUGH = 25  # patches that make a wall
_SIDE = 5  # of a patch, in coarse samples
_LEAN = 0.1  # the sine of the angle by which an upright patch may read as leaning
_FACING = math.cos(math.radians(35))


def triangle_normals(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Give the unit normals of triangles, facing the camera. All four arrays are 3xN."""
    u, v = b - a, c - a
    normals = u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]
    lengths = np.sqrt((normals**2).sum(0)) + 1e-12
    return normals / np.copysign(lengths, -(normals * a).sum(0))


class Walls:
    """The normals of small patches of wall, which fix the tilt where little floor is in view.

    With no wall in view, every direction is as good as another.
    """

    def __init__(self, samples: Samples, max_depth: float) -> None:
        points = samples.coarse_points
        is_wall = class_mask(samples.labels[COARSE], samples.label_set.wall_ids) > 0
        is_wall &= (points[2] > 0) & (points[2] < max_depth)
        corners, near, far = np.zeros_like(is_wall), np.s_[:-_SIDE], np.s_[_SIDE:]
        corners[near, near] = is_wall[near, near] & is_wall[near, far] & is_wall[far, near]
        at, offsets = spread(corners, _PATCHES), (0, _SIDE, _SIDE * is_wall.shape[1])
        self._normals = triangle_normals(*(points.reshape(3, -1).take(at + x, 1) for x in offsets))

    def support(self, ups: np.ndarray) -> np.ndarray:
        """Score each row of `ups` by how upright it makes the walls. A few patches say little."""
        return (self._uprightness(ups).sum(1) + 3) * ~self.are_facing(ups)

    def scatter(self, up: np.ndarray) -> np.ndarray:
        """Give the 3x3 scatter matrix of the upright patches' normals, which is least along up."""
        weights = self._uprightness(up)
        return self._normals * weights @ self._normals.T / (weights.sum() + 10)

    def are_facing(self, up: np.ndarray) -> np.ndarray:
        """Say whether a normal, or each of some rows, is a wall's own, as its reflection's is."""
        enough = max(self._normals.shape[1] / 3, _ENOUGH)
        return (up @ self._normals > _FACING).sum(-1) > enough

    def _uprightness(self, up: np.ndarray) -> np.ndarray:
        return 1 / np.square(1 + np.square(up @ self._normals * (1 / _LEAN)))
