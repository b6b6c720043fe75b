"""Places in an image, from -1 to 1 along each side."""

import torch
from torch import Tensor
from torch.nn import functional as F


def centres(count: int, device: torch.device) -> Tensor:
    """The places of `count` pixels in a line."""
    return torch.linspace(1 / count - 1, 1 - 1 / count, count, device=device)


def sample(x: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    """Read `x` at the places in `grid`, whose two channels run across and down."""
    return F.grid_sample(x.float(), grid.movedim(1, -1), mode, "border", align_corners=False)
