"""What stands on the ground, where it drops away, and how far it is free."""

import math
from functools import cached_property

import cv2
import numpy as np

from urnet_ros.stream.ground import Ground
from urnet_ros.stream.samples import COARSE, Samples
from urnet_ros.stream.spatial_options import SpatialOptions

RAISED = 0.15  # metres above the ground at which the edge of a drop is put
MIN_DROP = 0.07  # metres; a glossy floor reads this low in patches
_CELL = 0.05  # metres along the ground, with one point each; Nav2's usual resolution
_LAYER = 0.2  # the same, upwards
_NOISE = 0.015  # error in height for each metre of depth
_MAX_SLOPE = 0.4  # of the floor below a drop
_WINDOW = 5  # samples a side; a drop must fill most of one
_SQUARE = np.ones((_WINDOW, _WINDOW), np.uint8)
_DIRECTIONS = 720  # of the rays that clear a costmap
_SECTORS = 180  # in which floor is cut off
_OFF_SHARE = 0.25  # of the floor beyond an edge, that must lie off the ground


class Terrain:
    """One frame's obstacles. With no ground, all that is not labelled floor is one."""

    def __init__(self, samples: Samples, ground: Ground | None, options: SpatialOptions) -> None:
        self.samples, self.ground, self.options = samples, ground, options
        self._points = samples.points.reshape(3, -1)

    def obstacles(self) -> np.ndarray:
        """Give one `POINT` for each occupied cell."""
        indices, xyz = self._occupied
        radius = self.options.obstacle_range
        if self.ground:
            layers = self.ground.heights(xyz) * (1 / _LAYER)
            cells = [*((self._along_ground(xyz) + radius) * (1 / _CELL)), layers]
        else:
            cells = list((xyz + radius) * (0.5 / _CELL))
        kept = _one_in_each(np.array(cells, np.int32))
        return self.samples.cloud(indices[kept], xyz.take(kept, 1))

    def cut_off(self) -> np.ndarray | None:
        """Mark the coarse samples that lie beyond a step or a drop, if any do."""
        if not self.ground or not (patches := self._other_levels[COARSE]).any():
            return None
        rows, columns = np.nonzero(self.samples.is_floor[COARSE])
        seen, in_patch = 2 * (rows * self._heights.shape[1] + columns), patches[rows, columns]
        # Where a ray crosses the ground's plane does not depend on its noisy depth.
        direction, distance = self._polar(self._crossings(seen), _SECTORS)
        limits = np.full(_SECTORS + 1, np.inf, np.float32)
        np.minimum.at(limits, direction[in_patch], distance[in_patch])
        # Beyond a real edge the floor stays off the ground; beyond a patch of noise it returns.
        is_beyond = distance >= limits[direction]
        is_off = np.abs(self._heights.take(seen)) > self.options.obstacle_height
        off, all_beyond = (
            np.bincount(direction, x, _SECTORS + 1) for x in (is_beyond & is_off, is_beyond)
        )
        limits[off < _OFF_SHARE * all_beyond] = np.inf
        widened = cv2.erode(limits, np.ones((5, 1), np.uint8)).ravel()
        beyond = np.zeros(patches.shape, np.uint8)
        beyond[rows, columns] = distance >= widened[direction]
        return cv2.dilate(beyond, _SQUARE[:3, :3])

    def free_space(self) -> np.ndarray:
        """Give the foot of the nearest obstacle in each direction, or else the farthest ground."""
        if not self.ground:
            return self.samples.cloud(np.zeros(0, np.intp), np.zeros((3, 0)))
        flat = _outline((np.abs(self._heights) <= self._tolerance) & (self.samples.depth > 0))
        indices = np.concatenate([self._occupied[0], flat])
        xyz = np.hstack([self._occupied[1], self._points.take(flat, 1)])
        if not indices.size:
            return self.samples.cloud(indices, xyz)
        direction, distance = self._polar(xyz, _DIRECTIONS)
        rank = _millimetres(distance)
        rank[len(indices) - len(flat) :] ^= 0xFFFF  # after all obstacles, and from far to near
        ends = _first_of_each(direction, rank)
        xyz = xyz[:, ends]
        xyz = xyz - np.outer(self.ground.up, self.ground.heights(xyz))
        return self.samples.cloud(indices[ends], xyz)

    @cached_property
    def _heights(self) -> np.ndarray:
        assert self.ground
        return self.ground.heights(self.samples.points)

    @cached_property
    def _tolerance(self) -> np.ndarray:
        return np.maximum(self.samples.depth * _NOISE, self.options.obstacle_height)

    @cached_property
    def _occupied(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples that are obstacles, and the point that stands for each."""
        samples, options = self.samples, self.options
        if self.ground:
            stands = (self._heights > self._tolerance) & (self._heights < options.robot_height)
        else:
            stands = ~samples.is_floor
        indices = np.flatnonzero(_without_specks(stands & (samples.depth > 0), samples.depth))
        xyz = self._points.take(indices, 1)
        if self.ground and (edges := self._drop_edges()).size:
            up = np.array(self.ground.up, np.float32)
            indices = np.concatenate([indices, edges])
            xyz = np.hstack([xyz, self._crossings(edges) + RAISED * up[:, None]])
        near = np.flatnonzero(np.einsum("ij,ij->j", xyz, xyz) < options.obstacle_range**2)
        return indices[near], xyz.take(near, 1)

    def _drop_edges(self) -> np.ndarray:
        """Find the outlines of what lies below the ground and is no reflection.

        A glossy floor mirrors walls and furniture, which are upright. So what is labelled floor
        is a drop only where it is level.
        """
        samples, heights = self.samples, self._heights
        below = heights < -np.maximum(self._tolerance, MIN_DROP)
        if np.count_nonzero(below) < _WINDOW**2:
            return np.zeros(0, np.intp)
        cores = _fills(below & ~samples.is_floor, 2 * _WINDOW - 1) | (below & self._other_levels)
        drop = cv2.dilate(cores.view(np.uint8), _SQUARE).view(bool) & below
        return _outline(drop)

    @cached_property
    def _other_levels(self) -> np.ndarray:
        """Mark the middles of the patches of floor that are level, but not with the ground."""
        samples, heights = self.samples, self._heights
        is_off = samples.is_floor & (np.abs(heights) > self.options.obstacle_height)
        if np.count_nonzero(is_off) < _WINDOW**2:
            return np.zeros_like(is_off)
        if not (patches := _fills(is_off, _WINDOW)).any():
            return patches
        left, top, width, height = cv2.boundingRect(patches.view(np.uint8))
        box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        highest = cv2.dilate(np.where(is_off[box], heights[box], np.float32(-1e3)), _SQUARE)
        lowest = cv2.erode(np.where(is_off[box], heights[box], np.float32(1e3)), _SQUARE)
        allowed = samples.depth[box] * (_MAX_SLOPE * (_WINDOW - 1) * samples.spacing)
        patches[box] &= highest - lowest < allowed
        patches = _count(patches, 3) >= 5
        if (lower := np.sort(heights[patches & (heights < 0)])).size:
            # A glossy floor reads low too, but gradually: it has many samples at half the depth.
            level, floor = lower[len(lower) // 2], heights[samples.is_floor]
            at, half_way = (np.count_nonzero(np.abs(floor - x) < 0.01) for x in (level, level / 2))
            if half_way > at:
                patches &= heights > 0
        return patches

    def _crossings(self, indices: np.ndarray) -> np.ndarray:
        """Give the points where samples' rays cross the ground's plane."""
        assert self.ground
        below = np.maximum(self.ground.height - self._heights.take(indices), 1e-3)
        return self._points.take(indices, 1) * (self.ground.height / below)

    def _polar(self, xyz: np.ndarray, directions: int) -> tuple[np.ndarray, np.ndarray]:
        """Give points' directions, from 0 to `directions`, and distances along the ground."""
        side, ahead = self._along_ground(xyz)
        distance, angle = (x.ravel() for x in cv2.cartToPolar(-ahead, side))
        return (angle * (directions / math.tau)).astype(np.int64), distance

    def _along_ground(self, xyz: np.ndarray) -> np.ndarray:
        """Give the metres to the side and ahead."""
        assert self.ground
        return (self.ground.axes[::2] if self.ground.vertical_axis else self.ground.axes[1:]) @ xyz


def _count(mask: np.ndarray, side: int) -> np.ndarray:
    """Count the marked samples in a square about each."""
    return cv2.boxFilter(
        mask.view(np.uint8), -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
    )


def _outline(mask: np.ndarray) -> np.ndarray:
    """Give the flat indices of the marked samples that have an unmarked neighbour."""
    return np.flatnonzero(mask & (_count(mask, 3) < 9))


def _fills(mask: np.ndarray, side: int) -> np.ndarray:
    return _count(mask, side) >= math.ceil(0.7 * side**2)


def _millimetres(distance: np.ndarray) -> np.ndarray:
    """Give whole millimetres that fit in 15 bits."""
    return (np.minimum(distance, 30) * 1000).astype(np.int64)


def _first_of_each(groups: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Give the index of the lowest rank, of 16 bits, in each group."""
    keys = np.sort(groups << 48 | ranks << 32 | np.arange(len(ranks)))
    return keys[np.diff(keys >> 48, prepend=-1) > 0] & 0xFFFFFFFF


def _without_specks(mask: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Keep the samples that are one of three in a row or column at much the same depth."""
    kept = np.zeros_like(mask)
    for marked, z, out in (mask, depth, kept), (mask.T, depth.T, kept.T):
        pair = marked[1:] & marked[:-1] & (np.abs(z[1:] - z[:-1]) < 0.1 * z[1:])
        triple = pair[1:] & pair[:-1]
        for part in out[:-2], out[1:-1], out[2:]:
            part |= triple
    return kept


def _one_in_each(cells: np.ndarray) -> np.ndarray:
    """Give the index of one point in each cell, from 3xN whole coordinates, without sorting."""
    shape = cells.max(1, initial=0) + 1
    keys = (cells[0] * shape[1] + cells[1]) * shape[2] + cells[2]
    table, order = np.empty(shape.prod(), np.int32), np.arange(len(keys), dtype=np.int32)
    table.put(keys, order)
    return np.flatnonzero(table.take(keys) == order)
