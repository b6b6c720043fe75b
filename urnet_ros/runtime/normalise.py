"""From colour and metres to what a network reads. Training and inference share it."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

DEPTH_RANGE = (0.1, 20.0)  # metres; readings beyond it count as its ends


@dataclass(frozen=True)
class Normalisation:
    """How a model wants its input. `mean` and `std` are in the network's channel order.

    Metric depth enters as its logarithm, with holes at 0. Stretched depth is scaled to each
    image's own range, near being dark; it suits data that has no unit.
    """

    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    channels: Literal["rgb", "bgr"] = "rgb"
    depth: Literal["metric", "stretched"] = "metric"
    depth_mean: float = 0.9
    depth_std: float = 0.6


STRETCHED = Normalisation(depth="stretched", depth_mean=0.48, depth_std=0.28)


class Normalise(nn.Module):
    """Applies a `Normalisation` to float RGB of 0 to 255 and to depth whose holes are 0."""

    mean: Tensor
    scale: Tensor

    def __init__(self, rule: Normalisation) -> None:
        super().__init__()
        self.rule = rule
        self.register_buffer("mean", 255 * torch.tensor(rule.mean).view(3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(rule.std).view(3, 1, 1)))

    def forward(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        return self.color(rgb), self.depth(depth)

    def color(self, rgb: Tensor) -> Tensor:
        return ((rgb.flip(1) if self.rule.channels == "bgr" else rgb) - self.mean) * self.scale

    def packed_color(self, rgb: Tensor) -> Tensor:
        """As `color`, from NxHxWx3. Whole rows at a time spare an engine two transpositions."""
        width = int(rgb.shape[2])
        rows = (rgb.flip(3) if self.rule.channels == "bgr" else rgb).flatten(2)
        rows = (rows - self.mean.flatten().repeat(width)) * self.scale.flatten().repeat(width)
        return rows.reshape(rgb.shape).permute(0, 3, 1, 2)

    def inverse_depth(self, depth: Tensor) -> Tensor:
        """From normalised metric depth to 1 / metres; holes stay 0."""
        return (-self.rule.depth_mean - depth * self.rule.depth_std).exp() * (depth != 0)

    def depth(self, depth: Tensor) -> Tensor:
        rule = self.rule
        if rule.depth == "stretched":
            near, far = depth.amin((2, 3), keepdim=True), depth.amax((2, 3), keepdim=True)
            return (
                (depth - near) / (far - near).clamp(min=1e-6) - rule.depth_mean
            ) / rule.depth_std
        logarithm = depth.clamp(*DEPTH_RANGE).log()
        return torch.where(depth > 0, (logarithm - rule.depth_mean) / rule.depth_std, 0.0)
