"""DFormerv2's encoder: a colour transformer whose attention is guided by depth."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.dformerv2.geometry_attention import (
    Geometry,
    GeometryAttention,
    GeometryPrior,
    PriorFusion,
    Priors,
    TokenDepthwiseConv,
    as_tokens,
    linear_rates,
    published_rates,
)
from urnet_ros.nets.layers import ConvNorm, resize
from urnet_ros.nets.network import Encoder


class DFormerConfig(NamedTuple):
    """Per-stage settings; `spreads` sets how close to 1 the heads' decay rates get."""

    widths: tuple[int, ...]
    blocks: tuple[int, ...]
    heads: tuple[int, ...]
    spreads: tuple[int, ...]
    layer_scale: tuple[bool, ...] = (False, False, True, True)
    ratios: tuple[int, ...] = (4, 4, 3, 3)


SMALL = DFormerConfig((64, 128, 256, 512), (3, 4, 18, 4), (4, 4, 8, 16), (4, 4, 6, 6), (False,) * 4)
BASE = DFormerConfig((80, 160, 320, 512), (4, 8, 25, 8), (5, 5, 10, 16), (5, 5, 6, 6))
LARGE = DFormerConfig((112, 224, 448, 640), (4, 8, 25, 8), (7, 7, 14, 20), (6, 6, 6, 6))


class ConvPosEnc(nn.Module):
    """Convolutional position encoding: adds a depthwise 3x3 of the tokens to them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = TokenDepthwiseConv(width, 3)

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:
        return x + self.conv(x, geometry)

    def fused(self) -> TokenDepthwiseConv:
        conv = copy.deepcopy(self.conv)
        conv.weight.data[:, :, 1, 1] += 1
        return conv


class FeedForward(nn.Module):
    """Two linear layers with a depthwise 3x3 between them."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, hidden)
        self.positions = ConvPosEnc(hidden)
        self.project = nn.Linear(hidden, width)

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:
        return self.project(self.positions(F.gelu(self.expand(x)), geometry))


class Residual(nn.Module):
    """A pre-norm residual branch, with layer scale and stochastic depth."""

    def __init__(
        self, branch: GeometryAttention | FeedForward, width: int, scaled: bool, drop: float
    ) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.branch, self.drop = branch, drop
        self.scale = nn.Parameter(torch.full((width,), 1e-6)) if scaled else None

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:
        update = self.branch(self.norm(x), geometry)
        if self.scale is not None:
            update = update * self.scale
        if self.training and self.drop:
            update = update * F.dropout(x.new_ones(len(x), 1, 1), self.drop)
        return x + update

    def fused(self) -> "Residual":
        fused = copy.deepcopy(self)
        if self.scale is not None:
            fused.branch.project.weight.data *= self.scale[:, None]
            fused.branch.project.bias.data *= self.scale
            fused.scale = None
        return fused


class DFormerBlock(nn.Module):
    """Figure 4b: position encoding, geometry self-attention, feed-forward."""

    def __init__(self, attention: GeometryAttention, ratio: int, scaled: bool, drop: float) -> None:
        super().__init__()
        width = attention.value.in_features
        self.positions = ConvPosEnc(width)
        self.attention = Residual(attention, width, scaled, drop)
        self.feed_forward = Residual(FeedForward(width, ratio * width), width, scaled, drop)

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:
        return self.feed_forward(self.attention(self.positions(x, geometry), geometry), geometry)


class DFormerStage(nn.Module):
    """Downsamples the features and the depth map, then runs blocks."""

    def __init__(self, entry: nn.Module, blocks: list[DFormerBlock], head_width: int) -> None:
        super().__init__()
        self.entry, self.blocks, self.head_width = entry, nn.ModuleList(blocks), head_width

    def forward(self, x: Tensor, depth: Tensor) -> Tensor:
        x = self.entry(x)
        geometry = Geometry.of(resize(depth, x.shape[2:])[:, 0], self.head_width)
        x = as_tokens(x)
        for block in self.blocks:
            x = block(x, geometry)
        return geometry.image(x)


def _stem(width: int) -> nn.Module:
    half = width // 2
    return nn.Sequential(
        *(ConvNorm(3, half, 3, stride=2), nn.GELU(), ConvNorm(half, half, 3), nn.GELU()),
        *(ConvNorm(half, width, 3, stride=2), nn.GELU(), ConvNorm(width, width, 3)),
    )


def _layer_norm(x: Tensor) -> Tensor:
    """A layer norm with no affine weights: they fold into the decoder layer that reads `x`."""
    return F.layer_norm(x.permute(0, 2, 3, 1), [int(x.shape[1])]).permute(0, 3, 1, 2)


class DFormerV2Encoder(Encoder):
    """Four stages, at 1/4 to 1/32 of the input's size.

    `priors`, `decompose`, `join` and `decay` are the ablations of tables 3 to 5.
    """

    def __init__(
        self,
        config: DFormerConfig,
        drop_path: float = 0.0,
        priors: Priors = "both",
        decompose: bool = True,
        join: PriorFusion = "memory",
        decay: tuple[float, float] | None = None,
    ) -> None:
        super().__init__()
        if not 0 <= drop_path < 1:
            raise ValueError(f"drop_path is {drop_path}; expected at least 0 and less than 1")
        widths, blocks, heads, spreads, layer_scale, ratios = config
        self.widths = widths
        drops = (drop_path * index / (sum(blocks) - 1) for index in range(sum(blocks)))

        def block(stage: int) -> DFormerBlock:
            count = heads[stage]
            rates = linear_rates(count, *decay) if decay else published_rates(count, spreads[stage])
            prior = None if priors == "none" else GeometryPrior(rates, priors, join)
            attention = GeometryAttention(widths[stage], count, prior, decompose and stage < 3)
            return DFormerBlock(attention, ratios[stage], layer_scale[stage], next(drops))

        self.stages = nn.ModuleList(
            DFormerStage(
                ConvNorm(widths[stage - 1], width, 3, stride=2) if stage else _stem(width),
                [block(stage) for _ in range(blocks[stage])],
                width // heads[stage],
            )
            for stage, width in enumerate(widths)
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    def forward(self, rgb: Tensor, depth: Tensor) -> list[Tensor]:
        x, features = rgb, []
        for stage in self.stages:
            x = stage(x, depth)
            features.append(x)
        return [features[0], *map(_layer_norm, features[1:])]
