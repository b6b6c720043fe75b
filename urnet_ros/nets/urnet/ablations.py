"""The ablations of URNet's tables 5 and 6: replacements for the Rep token mixer and LGA.

The paper names these layers without defining them; docs/papers.md gives our interpretation.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.layers import ConvNorm

HEADS = 4  # Divides every width of every size.


def _split_heads(x: Tensor) -> Tensor:
    """N x C x H x W to N x heads x head width x pixels."""
    return x.flatten(2).unflatten(1, (HEADS, -1))


class SelfAttentionMixer(nn.Module):
    """Self-attention with keys and values reduced to the last stage's grid, as in SegFormer."""

    def __init__(self, width: int, stage: int) -> None:
        super().__init__()
        self.step = 2 ** (3 - stage)
        self.shrink = nn.Conv2d(width, width, self.step, self.step) if stage < 3 else nn.Identity()
        self.query = nn.Conv2d(width, width, 1)
        self.key_value = nn.Conv2d(width, 2 * width, 1)
        self.project = ConvNorm(width, width)

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(x, [0, -x.shape[3] % self.step, 0, -x.shape[2] % self.step])
        key, value = self.key_value(self.shrink(padded)).chunk(2, 1)
        query, key, value = (_split_heads(y).transpose(2, 3) for y in (self.query(x), key, value))
        mixed = F.scaled_dot_product_attention(query, key, value)
        return x + self.project(mixed.transpose(2, 3).reshape(x.shape))


class CrossCovarianceMixer(nn.Module):
    """XCiT's attention between channels, whose cost grows linearly with the pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = nn.Conv2d(width, 3 * width, 1)
        self.temperature = nn.Parameter(torch.ones(HEADS, 1, 1))
        self.project = ConvNorm(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = map(_split_heads, self.query_key_value(x).chunk(3, 1))
        scores = F.normalize(query, dim=3) @ F.normalize(key, dim=3).transpose(2, 3)
        return x + self.project(((scores * self.temperature).softmax(3) @ value).reshape(x.shape))


class ConvMixer(nn.Module):
    """A depthwise 3x3 and a 1x1, with no parallel branches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = ConvNorm(width, width, 3, groups=width)
        self.project = ConvNorm(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(self.depthwise(x))


class AddFusion(nn.Module):
    """A 1x1 layer on the sum of the streams."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.merge = ConvNorm(width, width)

    def forward(self, rgb: Tensor, depth: Tensor) -> Tensor:
        return self.merge(rgb + depth)


class ConcatFusion(nn.Module):
    """A 1x1 layer on the concatenated streams."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.merge = ConvNorm(2 * width, width)

    def forward(self, rgb: Tensor, depth: Tensor) -> Tensor:
        return self.merge(torch.cat([rgb, depth], 1))
