"""Normalised image coordinates, from -1 to 1 along each side, as in `grid_sample`."""

import torch
from torch import Tensor
from torch.nn import functional as F


def pixel_centres(count: int, device: torch.device) -> Tensor:
    """The coordinates of the centres of `count` pixels."""
    return torch.linspace(1 / count - 1, 1 - 1 / count, count, device=device)


def sample(x: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    """Sample `x` at the coordinates in `grid`, whose two channels are x and y."""
    return F.grid_sample(x.float(), grid.movedim(1, -1), mode, "border", align_corners=False)
