"""DFormerv2's geometry prior and geometry self-attention.

Tokens are N x HW x C. With four axes, OpenVINO takes them for images and spends a quarter of its
time reordering them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Priors = Literal["none", "depth", "spatial", "both"]
PriorFusion = Literal["memory", "add", "hadamard", "conv"]

# Full attention is computed in chunks of this many queries. The prior of a whole first
# stage at 480x640 would take 6 GB.
QUERY_CHUNK = 1024


@dataclass(frozen=True)
class Geometry:
    """The depth and position of each token of a stage; the stage's blocks share it."""

    depth: Tensor  # N x H x W
    place: Tensor  # 1 x H x W x 2: row and column
    cos: Tensor  # 1 x HW x 1 x head width, for rotating queries and keys
    sin: Tensor

    @classmethod
    def of(cls, depth: Tensor, head_width: int) -> "Geometry":
        """From the stage's depth map, N x H x W."""
        height, width = depth.shape[1:]
        # Indices reach tens of thousands, so these stay float32 whatever the network runs in.
        rows, columns = (torch.arange(n, device=depth.device).float() for n in (height, width))
        place = torch.stack(torch.meshgrid(rows, columns, indexing="ij"), -1)[None]
        rates = 1 / 10000 ** torch.linspace(0, 1, head_width // 2, device=depth.device)
        angles = (rows[:, None] * width + columns).view(1, -1, 1, 1) * rates.repeat(2)
        return cls(depth, place, angles.cos(), angles.sin())

    def image(self, tokens: Tensor) -> Tensor:
        """Tokens as N x C x H x W."""
        return tokens.unflatten(1, self.depth.shape[1:]).permute(0, 3, 1, 2)

    def rotate(self, x: Tensor) -> Tensor:
        """Rotary position encoding; channel i of a head pairs with channel i of its second half."""
        first, second = x.chunk(2, -1)
        return x * self.cos.to(x.dtype) + torch.cat([-second, first], -1) * self.sin.to(x.dtype)


def published_rates(heads: int, spread: float) -> list[float]:
    """Each head's decay rate in the published weights: from 0.75 towards 1."""
    return [1 - 2 ** (-2 - spread * head / heads) for head in range(heads)]


def linear_rates(heads: int, low: float, high: float) -> list[float]:
    """Decay rates spaced evenly over [low, high), as in table 5."""
    if not (0 < low < 1 and low <= high <= 1):
        raise ValueError(f"decay is [{low}, {high}]; expected 0 < low < 1 and low <= high <= 1")
    return [low + (high - low) * head / heads for head in range(heads)]


def distances(depth: Tensor, place: Tensor, queries: slice) -> tuple[Tensor, Tensor]:
    """Equations 2 and 1: the Manhattan distance and the depth difference between tokens."""
    spatial = (place[:, queries, None] - place[:, None]).abs().sum(-1)
    depth_diff = (depth[:, None, queries, None] - depth[:, None, None]).abs()
    return spatial[:, None].to(depth.dtype), depth_diff


class GeometryPrior(nn.Module):
    """Turns distances between tokens into the logarithm of equation 4's decay, for each head."""

    log_rates: Tensor

    def __init__(self, rates: Sequence[float], priors: Priors, join: PriorFusion) -> None:
        super().__init__()
        self.priors, self.join = priors, join
        self.register_buffer("log_rates", torch.tensor([math.log(rate) for rate in rates]))
        if priors == "both" and join in ("memory", "conv"):
            # A 1x1 convolution over the two distance maps is a memory for each head.
            self.memory = nn.Parameter(torch.ones(2, len(rates) if join == "conv" else 1))

    def forward(self, depth: Tensor, place: Tensor, queries: slice) -> Tensor:
        """Depths (B x L) and positions (B or 1 x L x 2) give B x heads x queries x L."""
        spatial, depth_diff = distances(depth, place, queries)
        log_rates = self.log_rates[:, None, None]
        if self.priors != "both":
            return {"spatial": spatial, "depth": depth_diff}[self.priors] * log_rates
        if self.join == "add":
            return (spatial + depth_diff) * log_rates
        if self.join == "hadamard":
            return spatial * depth_diff * log_rates
        spatial_rate, depth_rate = self.memory[:, :, None, None] * log_rates
        return spatial * spatial_rate + depth_diff * depth_rate


def as_tokens(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).flatten(1, 2)


class TokenDepthwiseConv(nn.Conv2d):
    """A depthwise convolution of tokens."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__(width, width, kernel, padding=kernel // 2, groups=width)

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:  # type: ignore[override]
        return as_tokens(super().forward(geometry.image(x)))


class GeometryAttention(nn.Module):
    """Self-attention that decays with distance: equation 4, or 5 to 7 (axial) if `by_axis`."""

    def __init__(self, width: int, heads: int, prior: GeometryPrior | None, by_axis: bool) -> None:
        super().__init__()
        self.heads, self.prior, self.by_axis = heads, prior, by_axis
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.local = TokenDepthwiseConv(width, 5)
        self.project = nn.Linear(width, width)

    def forward(self, x: Tensor, geometry: Geometry) -> Tensor:
        query, key = (
            geometry.rotate(layer(x).unflatten(2, (self.heads, -1)))
            for layer in (self.query, self.key)
        )
        value = self.value(x)
        attend = self._axial if self.by_axis else self._full
        mixed = attend(query, key, value.unflatten(-1, (self.heads, -1)), geometry)
        return self.project(mixed.reshape(x.shape) + self.local(value, geometry))

    def _axial(self, query: Tensor, key: Tensor, value: Tensor, geometry: Geometry) -> Tensor:
        """Along each row, then along each column."""
        query, key, value = (x.unflatten(1, geometry.depth.shape[1:]) for x in (query, key, value))
        rows = [x.flatten(0, 1) for x in (query, key, value, geometry.depth)]
        value = self._attend(*rows, geometry.place[:, 0]).reshape(value.shape)
        columns = [x.transpose(1, 2).flatten(0, 1) for x in (query, key, value, geometry.depth)]
        value = self._attend(*columns, geometry.place[:, :, 0])
        return value.unflatten(0, (-1, query.shape[2])).transpose(1, 2)

    def _full(self, query: Tensor, key: Tensor, value: Tensor, geometry: Geometry) -> Tensor:
        depth = geometry.depth.flatten(1)
        # Depends on the input, or an exporter would constant-fold gigabytes of distances.
        place = geometry.place.flatten(1, 2) + 0 * depth[..., None]
        return self._attend(query, key, value, depth, place)

    def _attend(self, *sequences: Tensor) -> Tensor:
        """Attend within sequences of B x L x heads x head width, given their depth and position."""
        query, key, value = (x.transpose(1, 2) for x in sequences[:3])
        parts = []
        for start in range(0, query.shape[2], QUERY_CHUNK):
            part = slice(start, start + QUERY_CHUNK)
            bias = self.prior(*sequences[3:], part).to(query.dtype) if self.prior else None
            parts.append(F.scaled_dot_product_attention(query[:, :, part], key, value, bias))
        return torch.cat(parts, 2).transpose(1, 2)
