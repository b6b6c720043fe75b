"""Guide and teacher: a frozen DINOv2 with a depth-aware head for labels and a head for depth."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.backbones import Backbone
from urnet_ros.nets.layers import ConvNorm, resize
from urnet_ros.nets.network import Encoder
from urnet_ros.nets.vision_transformer import PATCH, VisionTransformer

_GEOMETRY_CHANNELS = 5


class DinoEncoder(Encoder):
    """Returns colour and geometry at 1/4 of the input's size, and the tokens of four layers."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.pretrained = VisionTransformer(backbone)
        self.widths = (3, _GEOMETRY_CHANNELS, backbone.width * len(backbone.layers))

    def forward(self, rgb: Tensor, depth: Tensor, tokens: Tensor | None = None) -> list[Tensor]:
        """Training may pass cached `tokens`, which are nearly all of the cost."""
        tokens = self.tokens(rgb) if tokens is None else tokens
        return [F.avg_pool2d(rgb, 4, ceil_mode=True), _geometry(depth), tokens]

    def tokens(self, rgb: Tensor) -> Tensor:
        rows, columns = (max(1, round(int(side) / PATCH)) for side in rgb.shape[2:])
        return self.pretrained(resize(rgb, (rows * PATCH, columns * PATCH)))


def _geometry(depth: Tensor) -> Tensor:
    """Log depth, validity, height and two gradients, from normalised depth whose holes are 0."""
    coverage = F.avg_pool2d((depth != 0).to(depth.dtype), 4, ceil_mode=True)
    mean = F.avg_pool2d(depth, 4, ceil_mode=True) / coverage.clamp(min=1 / 16)
    valid = (coverage > 0).to(depth.dtype)
    rows = torch.linspace(1, -1, mean.shape[2], device=depth.device, dtype=depth.dtype)[:, None]
    height = (0.6 * mean).exp() * rows * valid
    dx = (mean[..., 2:] - mean[..., :-2]) * valid[..., 2:] * valid[..., :-2]
    dy = (mean[:, :, 2:] - mean[:, :, :-2]) * valid[:, :, 2:] * valid[:, :, :-2]
    gradients = torch.cat([F.pad(dx, [1, 1]), F.pad(dy, [0, 0, 1, 1])], 1)
    return torch.cat([mean, valid, height, (gradients * (mean.shape[2] / 6)).tanh()], 1)


class _GuidedUpsample(nn.Module):
    """Upsamples by a softmax over nine neighbours, weighted by their similarity in a guide."""

    def __init__(self, guide: int) -> None:
        super().__init__()
        self.look = nn.Sequential(
            nn.Conv2d(guide, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 8, 1)
        )
        self.preference = nn.Parameter(torch.tensor([-1.0, 0, -1, 0, 1, 0, -1, 0, -1]))

    def forward(self, coarse: Tensor, guide: Tensor) -> Tensor:
        embedding = 4 * self.look(guide)
        local_mean = F.avg_pool2d(embedding, 3, stride=1, padding=1, count_include_pad=False)
        distance = torch.stack([(embedding - x).square().sum(1) for x in _shifted(local_mean)], 1)
        weights = (self.preference[:, None, None] - distance).softmax(1).to(coarse.dtype)
        values = _shifted(resize(coarse, guide.shape[2:]))
        return reduce(torch.add, map(torch.mul, values, weights.split(1, 1)))


def _shifted(x: Tensor) -> list[Tensor]:
    """The map itself, and copies shifted by about half a token in eight directions."""
    padded, (height, width) = F.pad(x, [2] * 4, mode="replicate"), x.shape[2:]
    return [padded[..., i : i + height, j : j + width] for i in (0, 2, 4) for j in (0, 2, 4)]


class _Head(nn.Module):
    """Predicts on the token grid, then upsamples along the edges of a high-resolution guide."""

    def __init__(self, guide: int, tokens: int, outputs: int, width: int) -> None:
        super().__init__()
        self.tokens = nn.Sequential(nn.Dropout2d(0.2), ConvNorm(tokens, width))
        self.guide = nn.Conv2d(guide, width, 3, padding=1)
        self.context = nn.Sequential(
            ConvNorm(width, width, 3, groups=width), ConvNorm(width, width), nn.ReLU()
        )
        self.classifier = nn.Conv2d(width, outputs, 1)
        self.upsample = _GuidedUpsample(guide)

    def forward(self, guide: Tensor, tokens: Tensor) -> Tensor:
        x = (self.tokens(tokens) + self.guide(resize(guide, tokens.shape[2:]))).relu()
        return self.upsample(self.classifier(x + self.context(x)), guide)


class TeacherDecoder(nn.Module):
    """Labels from colour and depth; also depth from colour alone, for photographs."""

    def __init__(self, widths: Sequence[int], num_classes: int) -> None:
        super().__init__()
        color, geometry, tokens = widths
        self.labels = _Head(color + geometry, tokens, num_classes, 256)
        self.depth = _Head(color, tokens, 1, 96)

    def forward(self, features: list[Tensor]) -> Tensor:
        color, geometry, tokens = features
        return self.labels(torch.cat([color, geometry], 1), tokens)

    def estimate_depth(self, features: list[Tensor]) -> Tensor:
        """Normalised depth, at the logits' size."""
        color, _, tokens = features
        return self.depth(color, tokens)
