"""Sharpens PMD's blurred boundaries. This is not part of the paper's network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.layers import ConvNorm, resize
from urnet_ros.nets.urnet.pmd import PMD

_WIDTH = 32
_OFFSET_UNIT = 2  # cells


class OffsetRefiner(nn.Module):
    """Each cell takes the logits of a nearby place on its own side of an edge, as in SegFix.

    It sees only the first two stages' features, so it serves any classes.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.fine, self.coarse = (ConvNorm(width, _WIDTH) for width in widths[:2])
        self.context = ConvNorm(_WIDTH, _WIDTH, 3)
        self.offsets = nn.Conv2d(_WIDTH, 2, 1)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def forward(self, logits: Tensor, features: list[Tensor]) -> Tensor:
        rows, columns = map(int, logits.shape[2:])
        x = self.fine(features[0]) + resize(self.coarse(features[1]), (rows, columns))
        offsets = self.offsets(x + self.context(x.relu()).relu()).permute(0, 2, 3, 1).float()
        # Coordinates run from -1 to 1, in float32: half precision cannot tell the cells apart.
        v, u = (torch.arange(n, device=x.device) * (2 / n) + (1 / n - 1) for n in (rows, columns))
        dx, dy = (offsets * (2 * _OFFSET_UNIT)).unbind(3)
        grid = torch.stack([u + dx / columns, v[:, None] + dy / rows], 3)
        return F.grid_sample(logits.float(), grid, padding_mode="border", align_corners=False)


class RefinedPMD(PMD):
    """The paper's decoder, then the refiner."""

    def __init__(self, widths: Sequence[int], num_classes: int, width: int = 256) -> None:
        super().__init__(widths, num_classes, width)
        self.refiner = OffsetRefiner(widths)

    def forward(self, features: list[Tensor]) -> Tensor:
        return self.refiner(super().forward(features), features)

    def fused(self) -> nn.Module:
        return FoldedRefinedPMD(super().fused(), self.refiner)


class FoldedRefinedPMD(nn.Module):
    """A `RefinedPMD` with the classifier folded into its laterals."""

    def __init__(self, decoder: nn.Module, refiner: OffsetRefiner) -> None:
        super().__init__()
        self.decoder, self.refiner = decoder, refiner

    def forward(self, features: list[Tensor]) -> Tensor:
        return self.refiner(self.decoder(features), features)
