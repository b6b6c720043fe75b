"""Viewpoint augmentation: reprojects an RGB-D image to a camera just above the ground.

People hold cameras at chest height, where a level surface just below is a bed or a counter. A model
trained only on that mistakes a small robot's floor for one. The ground is whatever level surface
fills the bottom of an image: if only floors are used, a model mistakes table tops for floor.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.nets.layers import resize
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import pixel_centres, sample

# Coordinates run from -1 to 1 over the source: u right, v down. Inverse depth is 1 / metres.
_GRID = (72, 96)  # resolution at which the geometry is computed
_PATCH = (9, 15)  # cells of clear ground, tiled where the source shows none
_HEIGHTS = (0.13, 0.9)  # metres above the ground
_FOCAL = 2.2  # a typical focal length; a different one only scales the heights
_BOTTOM = 0.94  # Below this, NYUv2 has a white border.
_SPAN = 2.0  # The reprojected image extends this far above and below the horizon.


class Warp(NamedTuple):
    """The warp from a lowered view to its source image, for each pixel."""

    grid: Tensor  # coordinates in the source
    known: Tensor  # false where the source has no data, as under a table or below the frame
    ground: Tensor  # inverse depth on the ground, else 0


class LowCamera:
    """Moves each sample's camera straight down: pixels move up in proportion to inverse depth."""

    def __init__(self, inv_depth: Tensor, ids: Tensor, random: BatchRandom) -> None:
        """`inv_depth` is 0 in holes, and `ids` are negative where there is no class."""
        self.random = random
        valid = F.adaptive_avg_pool2d((inv_depth > 0).float(), _GRID)
        inv_depth = F.adaptive_avg_pool2d(inv_depth, _GRID) / valid.clamp(min=1e-3)
        v, u = torch.meshgrid(*(pixel_centres(n, ids.device) for n in _GRID), indexing="ij")
        ground = candidate = _bottom_class(F.interpolate(ids.float(), _GRID, mode="nearest-exact"))
        for _ in range(2):  # The second fit drops outliers, such as a table's legs.
            self.roll, slope, offset = _fit_plane(inv_depth, ground & (valid > 0), u, v)
            self.slope = slope.clamp(min=0.1)
            self.horizon = -offset / self.slope
            plane = self._plane(u, v)
            ground = candidate & (((inv_depth - plane).abs() < 0.15 * plane) | (valid == 0))
        patch_cover, self.patch = _clearest_patch((ground & (v < _BOTTOM)).float())
        bottom_cover = ground[:, :, -_GRID[0] // 6 :].float().mean((2, 3), keepdim=True)
        has_ground = (bottom_cover > 0.35) & (patch_cover > 0.95)
        self.possible = has_ground & (slope > 0.1) & (self.horizon.abs() < 1.6)
        old_height = 1 / (_FOCAL * self.slope)
        new_height = random.uniform(math.log(_HEIGHTS[0]), math.log(_HEIGHTS[1])).exp()
        self.raised = self.possible & (old_height < 1)  # a table or a bed, most likely
        self.height = (new_height / old_height).clamp(max=1)  # relative to the source camera's
        rows = round(_GRID[0] * (1 + _BOTTOM) / 2)
        inv_depth = _fill_from_below(torch.where(ground, plane, inv_depth))
        self.lookup = self._reproject(*(x[..., :rows, :] for x in (inv_depth, ground, v)))

    def warp(self, grid: Tensor) -> Warp:
        """Map coordinates in the lowered view back to the source."""
        u, v = grid.split(1, 1)
        found = sample(self.lookup, torch.cat([u, (v - self.horizon) / _SPAN], 1))
        source_v, inv_depth = found[:, :2].split(1, 1)
        ground, gap, below = (found[:, 2:] > 0.5).split(1, 1)
        plane = self._plane(u, v) / self.height
        on_ground = (ground | below) & (plane > inv_depth.clamp(min=0.01) * 0.9)
        grid = torch.where(on_ground & below, self._tiles(u, plane), torch.cat([u, source_v], 1))
        return Warp(grid, on_ground | ~(gap | below), plane * on_ground)

    def _plane(self, u: Tensor, v: Tensor) -> Tensor:
        """The inverse depth of the source's ground plane."""
        return self.roll * u + self.slope * (v - self.horizon)

    def _reproject(self, inv_depth: Tensor, ground: Tensor, v: Tensor) -> Tensor:
        """Build a lookup table: source v, inverse depth, and masks (ground, gap, below frame)."""
        step = 2 / _GRID[0]
        lifted = v - self.horizon - (1 - self.height) * inv_depth / self.slope
        # Going up a column, a pixel is occluded unless it lands above all those before it.
        columns = lifted.flip(2).cummin(2).values.flip(2).mT.contiguous()
        coords = _SPAN * pixel_centres(3 * _GRID[0], v.device)
        queries = coords.expand(*columns.shape[:3], -1).contiguous()
        after = torch.searchsorted(columns, queries).clamp(1, len(v) - 1)
        top, bottom = columns.gather(3, after - 1), columns.gather(3, after)
        fraction = ((queries - top) / (bottom - top).clamp(min=step / 4)).clamp(max=1)
        source_v = (after - 0.5 + fraction) * step - 1
        gap = (bottom - top > 5 * step) & (queries < bottom)
        gathered = (x.mT.gather(3, after) for x in (inv_depth, ground))
        return torch.cat([source_v, *gathered, gap, queries > bottom], 1).mT

    def _tiles(self, u: Tensor, inv_depth: Tensor) -> Tensor:
        """Tile the ground with the clear patch, mirror-repeated, at a random scale and angle."""
        ahead = self.random.uniform(0, 2.2).exp() / inv_depth.clamp(min=0.01)
        aside, angle = 0.6 * u * ahead, self.random.symmetric(math.pi)
        cos, sin = angle.cos(), angle.sin()
        ground = torch.cat([cos * aside - sin * ahead, sin * aside + cos * ahead], 1)
        folded = ((ground + self.random.symmetric(2, (2, 1, 1))) % 4 - 2).abs() - 1
        halves = [(patch - 2) / cells for patch, cells in zip(_PATCH, _GRID, strict=True)]
        return self.patch + torch.cat([folded[:, :1] * halves[1], folded[:, 1:] * halves[0]], 1)


def add_reflections(rgb: Tensor, ground: Tensor, random: BatchRandom) -> Tensor:
    """Add random ground reflections: at a grazing angle, a polished floor looks like a counter."""
    size = [math.ceil(side / 4) for side in rgb.shape[2:]]
    v, u = torch.meshgrid(*(pixel_centres(n, rgb.device) for n in size), indexing="ij")
    edge = 1 - 2 * ground.float().mean(2, keepdim=True)  # Ground fills a column from its bottom.
    drop = (v - resize(edge, size)).clamp(min=0)
    source_v = v - drop * random.uniform(1.4, 2) + 0.3 * drop * random.smooth_noise(20, size)
    reflection = sample(rgb, torch.cat([u.expand_as(drop), source_v], 1))
    reflection = F.avg_pool2d(reflection, (5, 3), stride=1, padding=(2, 1), count_include_pad=False)
    gloss = random.uniform(-0.3, 0.8).relu() * (-drop * random.uniform(0.5, 3)).exp()
    return rgb.lerp(resize(reflection, rgb.shape[2:]), resize(gloss, rgb.shape[2:]) * ground)


def _bottom_class(ids: Tensor) -> Tensor:
    """The mask of the most frequent class in the bottom sixth of the image."""
    most_frequent = ids[:, :, -ids.shape[2] // 6 :].flatten(1).mode().values
    return (ids == most_frequent.view(-1, 1, 1, 1)) & (ids >= 0)


def _fill_from_below(inv_depth: Tensor) -> Tensor:
    """Fill holes from the pixel below; otherwise the ground would cover objects without depth."""
    upwards = inv_depth.flip(2)
    rows = torch.arange(upwards.shape[2], device=upwards.device)[:, None]
    return upwards.gather(2, (rows * (upwards > 0)).cummax(2).values).flip(2)


def _clearest_patch(ground: Tensor) -> tuple[Tensor, Tensor]:
    """The highest ground fraction of any patch, and its centre. Ties go to the lowest: sharpest."""
    fractions = F.avg_pool2d(ground, _PATCH, stride=1, padding=[side // 2 for side in _PATCH])
    best, index = fractions.flatten(1).flip(1).max(1)
    index = math.prod(_GRID) - 1 - index
    rows, columns = (pixel_centres(n, ground.device) for n in _GRID)
    centre = torch.stack([columns[index % _GRID[1]], rows[index // _GRID[1]]], 1)
    return best.view(-1, 1, 1, 1), centre[..., None, None]


def _fit_plane(inv_depth: Tensor, mask: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    """Fit inverse depth = a * u + b * v + c by least squares, and return a, b and c."""
    design = torch.stack([u, v, torch.ones_like(u)]).mul(mask).flatten(2).double()
    normal = design @ design.mT + 1e-3 * torch.eye(3, device=u.device)
    solution, _ = torch.linalg.solve_ex(normal, design @ inv_depth.flatten(2).mT.double())
    return solution.float()[..., None].split(1, 1)
