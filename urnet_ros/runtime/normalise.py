"""From colour and metres to what a network reads. Training and inference share it."""

import torch
from torch import Tensor, nn

from urnet_ros.runtime.model_info import DEPTH_RANGE, Normalisation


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
