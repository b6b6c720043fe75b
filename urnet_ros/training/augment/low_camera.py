"""Redraws a room, from its depth, as a camera just above the ground would see it.

People hold cameras at chest height, where a level surface just below is a bed or a counter. A model
that has seen nothing else takes a small robot's floor for one. The ground is whatever level surface
fills the bottom of an image: lowered onto floors alone, a model takes table tops for floor.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.nets.layers import resize
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import centres, sample

# Places run from -1 to 1 over the source: u across, v down. Nearness is 1 / metres.
_CELLS = (72, 96)  # of the geometry
_PATCH = (9, 15)  # cells of bare ground, which are tiled where the source shows none
_HEIGHTS = (0.13, 0.9)  # metres above the ground
_FOCAL = 2.2  # a usual focal length; another only scales the heights
_BOTTOM = 0.94  # Below this, NYUv2 has a white frame.
_SPAN = 2.0  # The redrawn room reaches this far above and below the horizon.


class Sight(NamedTuple):
    """What each pixel of a low view shows."""

    grid: Tensor  # its place in the source
    known: Tensor  # false where the source lacks it, as under a table or below the frame
    ground: Tensor  # its nearness where it is ground, else 0


class LowCamera:
    """Moves each sample's camera straight down, which lifts each pixel by its nearness."""

    def __init__(self, nearness: Tensor, ids: Tensor, random: BatchRandom) -> None:
        """`nearness` has its holes at 0, and `ids` are negative where there is no class."""
        self.random = random
        valid = F.adaptive_avg_pool2d((nearness > 0).float(), _CELLS)
        nearness = F.adaptive_avg_pool2d(nearness, _CELLS) / valid.clamp(min=1e-3)
        v, u = torch.meshgrid(*(centres(n, ids.device) for n in _CELLS), indexing="ij")
        ground = lowest = _lowest_class(F.interpolate(ids.float(), _CELLS, mode="nearest-exact"))
        for _ in range(2):  # The second fit leaves out a table's legs.
            self.roll, slope, offset = _fit_plane(nearness, ground & (valid > 0), u, v)
            self.slope = slope.clamp(min=0.1)
            self.horizon = -offset / self.slope
            plane = self._plane(u, v)
            ground = lowest & (((nearness - plane).abs() < 0.15 * plane) | (valid == 0))
        bare, self.patch = _barest_patch((ground & (v < _BOTTOM)).float())
        clear = ground[:, :, -_CELLS[0] // 6 :].float().mean((2, 3), keepdim=True)
        self.possible = (clear > 0.35) & (bare > 0.95) & (slope > 0.1) & (self.horizon.abs() < 1.6)
        before = 1 / (_FOCAL * self.slope)
        after = random.between(math.log(_HEIGHTS[0]), math.log(_HEIGHTS[1])).exp()
        self.raised = self.possible & (before < 1)  # a table or a bed, most likely
        self.height = (after / before).clamp(max=1)  # as a share of the source's
        rows = round(_CELLS[0] * (1 + _BOTTOM) / 2)
        nearness = _fill_from_below(torch.where(ground, plane, nearness))
        self.table = self._redraw(*(x[..., :rows, :] for x in (nearness, ground, v)))

    def look(self, grid: Tensor) -> Sight:
        """Follow places in the redrawn room back to the source."""
        u, v = grid.split(1, 1)
        found = sample(self.table, torch.cat([u, (v - self.horizon) / _SPAN], 1))
        source_v, nearness = found[:, :2].split(1, 1)
        ground, gap, below = (found[:, 2:] > 0.5).split(1, 1)
        plane = self._plane(u, v) / self.height
        on_ground = (ground | below) & (plane > nearness.clamp(min=0.01) * 0.9)
        grid = torch.where(on_ground & below, self._tiles(u, plane), torch.cat([u, source_v], 1))
        return Sight(grid, on_ground | ~(gap | below), plane * on_ground)

    def _plane(self, u: Tensor, v: Tensor) -> Tensor:
        """The nearness of the source's ground."""
        return self.roll * u + self.slope * (v - self.horizon)

    def _redraw(self, nearness: Tensor, ground: Tensor, v: Tensor) -> Tensor:
        """For each new place: the source's v and nearness; is it ground, a gap, below the frame?"""
        step = 2 / _CELLS[0]
        lifted = v - self.horizon - (1 - self.height) * nearness / self.slope
        # Going up a column, a pixel is hidden unless it lands above all those before it.
        columns = lifted.flip(2).cummin(2).values.flip(2).mT.contiguous()
        places = _SPAN * centres(3 * _CELLS[0], v.device)
        wanted = places.expand(*columns.shape[:3], -1).contiguous()
        after = torch.searchsorted(columns, wanted).clamp(1, len(v) - 1)
        top, bottom = columns.gather(3, after - 1), columns.gather(3, after)
        between = ((wanted - top) / (bottom - top).clamp(min=step / 4)).clamp(max=1)
        source_v = (after - 0.5 + between) * step - 1
        gap = (bottom - top > 5 * step) & (wanted < bottom)
        carried = (x.mT.gather(3, after) for x in (nearness, ground))
        return torch.cat([source_v, *carried, gap, wanted > bottom], 1).mT

    def _tiles(self, u: Tensor, nearness: Tensor) -> Tensor:
        """Lay the bare patch over the ground, mirrored at its edges, at a random size and angle."""
        ahead = self.random.between(0, 2.2).exp() / nearness.clamp(min=0.01)
        aside, angle = 0.6 * u * ahead, self.random.around(math.pi)
        cos, sin = angle.cos(), angle.sin()
        ground = torch.cat([cos * aside - sin * ahead, sin * aside + cos * ahead], 1)
        folded = ((ground + self.random.around(2, (2, 1, 1))) % 4 - 2).abs() - 1
        halves = [(patch - 2) / cells for patch, cells in zip(_PATCH, _CELLS, strict=True)]
        return self.patch + torch.cat([folded[:, :1] * halves[1], folded[:, 1:] * halves[0]], 1)


def add_gloss(rgb: Tensor, ground: Tensor, random: BatchRandom) -> Tensor:
    """Mirror the room in some grounds. Seen edge-on, a polished floor shines like a counter."""
    size = [math.ceil(side / 4) for side in rgb.shape[2:]]
    v, u = torch.meshgrid(*(centres(n, rgb.device) for n in size), indexing="ij")
    edge = 1 - 2 * ground.float().mean(2, keepdim=True)  # Ground fills a column from its bottom.
    drop = (v - resize(edge, size)).clamp(min=0)
    source_v = v - drop * random.between(1.4, 2) + 0.3 * drop * random.field(20, size)
    mirrored = sample(rgb, torch.cat([u.expand_as(drop), source_v], 1))
    mirrored = F.avg_pool2d(mirrored, (5, 3), stride=1, padding=(2, 1), count_include_pad=False)
    gloss = random.between(-0.3, 0.8).relu() * (-drop * random.between(0.5, 3)).exp()
    return rgb.lerp(resize(mirrored, rgb.shape[2:]), resize(gloss, rgb.shape[2:]) * ground)


def _lowest_class(ids: Tensor) -> Tensor:
    """The pixels of the class that is commonest in the lowest sixth."""
    commonest = ids[:, :, -ids.shape[2] // 6 :].flatten(1).mode().values
    return (ids == commonest.view(-1, 1, 1, 1)) & (ids >= 0)


def _fill_from_below(nearness: Tensor) -> Tensor:
    """A thing without depth stands on what is below it; else the ground would cover it."""
    upwards = nearness.flip(2)
    rows = torch.arange(upwards.shape[2], device=upwards.device)[:, None]
    return upwards.gather(2, (rows * (upwards > 0)).cummax(2).values).flip(2)


def _barest_patch(ground: Tensor) -> tuple[Tensor, Tensor]:
    """The share of ground in the patch that has most, and its centre. The lowest is sharpest."""
    shares = F.avg_pool2d(ground, _PATCH, stride=1, padding=[side // 2 for side in _PATCH])
    best, index = shares.flatten(1).flip(1).max(1)
    index = math.prod(_CELLS) - 1 - index
    rows, columns = (centres(n, ground.device) for n in _CELLS)
    centre = torch.stack([columns[index % _CELLS[1]], rows[index // _CELLS[1]]], 1)
    return best.view(-1, 1, 1, 1), centre[..., None, None]


def _fit_plane(nearness: Tensor, chosen: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    """A plane's nearness is a * u + b * v + c. Gives these three, by least squares."""
    terms = torch.stack([u, v, torch.ones_like(u)]).mul(chosen).flatten(2).double()
    normal = terms @ terms.mT + 1e-3 * torch.eye(3, device=u.device)
    solution, _ = torch.linalg.solve_ex(normal, terms @ nearness.flatten(2).mT.double())
    return solution.float()[..., None].split(1, 1)
