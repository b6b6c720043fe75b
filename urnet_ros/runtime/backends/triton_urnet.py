"""URNet's encoder on Triton kernels: seven launches a block, where torch needs about forty."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from triton import cdiv, next_power_of_2

from urnet_ros.nets.urnet.urnet_encoder import LGA, RepBlock, URNetEncoder
from urnet_ros.runtime.backends import kernels
from urnet_ros.runtime.letterbox import Box


class _StackedLayer(nn.Module):
    """The weights of the same layer in each stream, stacked."""

    weight: Tensor
    bias: Tensor

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        self.register_buffer("weight", torch.stack([x.weight.flatten(1) for x in layers]))
        self.register_buffer("bias", torch.stack([x.bias for x in layers]))


class TritonDepthwise(_StackedLayer):
    """Also returns each pixel's partial sums over channels."""

    def __init__(self, *layers: Any) -> None:
        super().__init__(*layers)
        self.weight = self.weight.permute(2, 0, 1).contiguous()
        self.side, self.stride = layers[0].kernel_size[0], layers[0].stride[0]

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        frames, height, width, _, channels = x.shape
        rows, columns = cdiv(height, self.stride), cdiv(width, self.stride)
        pixels, block = 32, 32
        grid = (cdiv(rows * columns, pixels), cdiv(channels, block), 2 * frames)
        out = x.new_empty(frames, rows, columns, 2, channels)
        sums = x.new_empty(2 * frames, grid[1], rows * columns, dtype=torch.float32)
        sizes = (height, width, rows, columns, channels // 8, self.side, self.stride, pixels, block)
        kernels.depthwise[grid](x, self.weight, self.bias, out, sums, *sizes)
        return out, sums


class TritonGate(_StackedLayer):
    """Gates its input in place, and returns partial sums of the result's mean over pixels."""

    def forward(self, x: Tensor, sums: Tensor) -> Tensor:
        frames, height, width, _, channels = x.shape
        pixels, block, parts = (128 if height * width > 2048 else 64), 64, sums.shape[1]
        grid = (cdiv(height * width, pixels), cdiv(channels, block), 2 * frames)
        pooled = sums.new_empty(2 * frames, grid[0], channels)
        sizes = (height, width, channels // 8, parts, next_power_of_2(parts), pixels, block)
        kernels.gate[grid](x, sums, self.weight, self.bias, pooled, *sizes)
        return pooled


class TritonLinear(_StackedLayer):
    def forward(self, x: Tensor, sigmoid: bool, dtype: torch.dtype) -> Tensor:
        planes, parts, inputs = x.shape
        outputs = self.bias.shape[1]
        out = x.new_empty(planes, 1, outputs, dtype=dtype)
        padded = max(64, next_power_of_2(inputs))
        blocks = (1 if sigmoid else 8192 // padded, padded, 8)
        sizes = (parts, inputs, outputs, sigmoid, *blocks)
        kernels.dense[cdiv(outputs, 8), planes](x, self.weight, self.bias, out, *sizes, num_warps=8)
        return out


class TritonPointwise(_StackedLayer):
    """With one layer it reads all channels; with two, each reads its own stream."""

    def forward(
        self,
        x: Tensor,
        scale: Tensor | None = None,
        residual: Tensor | None = None,
        relu: bool = False,
    ) -> Tensor:
        frames, height, width = x.shape[:3]
        groups, outputs, inputs = self.weight.shape
        out = x.new_empty(frames, height, width, groups, outputs)
        block = 64
        grid = (cdiv(height * width, block), cdiv(outputs, block), frames * groups)
        sizes = (height * width, groups, inputs // 8, outputs // 8, relu, block, block, block)
        kernels.pointwise[grid](x, self.weight, self.bias, scale, residual, out, *sizes)
        return out


class TritonBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        lga, rgb, depth = block.fusion, block.rgb_channels, block.depth_channels
        self.tokens = TritonDepthwise(block.rgb_tokens, block.depth_tokens)
        self.gate = TritonGate(lga.rgb_gate.conv, lga.depth_gate.conv)
        self.squeeze = TritonLinear(lga.rgb_se.squeeze, lga.depth_se.squeeze)
        self.excite = TritonLinear(lga.rgb_se.excite, lga.depth_se.excite)
        self.merge = TritonPointwise(lga.merge)
        self.expand = TritonPointwise(rgb.expand, depth.expand)
        self.expand.weight = self.expand.weight.flatten(0, 1)[None]  # Both read the same input.
        self.project = TritonPointwise(rgb.project, depth.project)

    def forward(self, x: Tensor) -> Tensor:
        mixed, sums = self.tokens(x)
        hidden = self.squeeze(self.gate(mixed, sums), sigmoid=False, dtype=torch.float32)
        joined = self.merge(mixed, scale=self.excite(hidden, sigmoid=True, dtype=x.dtype))
        return self.project(self.expand(joined, relu=True), residual=x)


class TritonDownsample(nn.Module):
    def __init__(self, stage: Any) -> None:
        super().__init__()
        self.spatial = TritonDepthwise(stage.rgb_entry[0], stage.depth_entry[0])
        self.widen = TritonPointwise(stage.rgb_entry[1], stage.depth_entry[1])

    def forward(self, x: Tensor) -> Tensor:
        return self.widen(self.spatial(x)[0])


class TritonEncoder(nn.Module):
    """A drop-in replacement for a fused `URNetEncoder`."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        first = encoder.stages[0]
        self.rgb_stem, self.depth_stem = first.rgb_entry, first.depth_entry
        self.stages = nn.ModuleList(
            nn.Sequential(TritonDownsample(x) if i else nn.Identity(), *map(TritonBlock, x.blocks))
            for i, x in enumerate(encoder.stages)
        )

    @staticmethod
    def supports(encoder: nn.Module) -> bool:
        """Whether this is a fused URNet with the paper's own blocks."""
        return isinstance(encoder, URNetEncoder) and all(
            isinstance(block.fusion, LGA)
            and isinstance(block.rgb_tokens, nn.Conv2d)
            and block.rgb_tokens.groups == block.rgb_tokens.in_channels
            for block in encoder.modules()
            if isinstance(block, RepBlock)
        )

    def forward(self, rgb: Tensor, depth: Tensor) -> list[Tensor]:
        stems: Sequence[Tensor] = self.rgb_stem(rgb), self.depth_stem(depth)
        x = torch.stack([stem.permute(0, 2, 3, 1) for stem in stems], 3).contiguous()
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(torch.add(*x.unbind(3)).permute(0, 3, 1, 2))
        return features


def upsample(logits: Tensor, confidence: Tensor, box: Box) -> Tensor:
    """One frame's labels and confidence at its own size, as uint8 2xHxW."""
    rows, columns, classes = logits.shape
    height, width = box.frame
    top, left, box_h, box_w = box.on_grid((rows, columns))
    out = confidence.new_empty(2, height, width)
    padded = next_power_of_2(classes)
    pixels = 2048 // padded
    sizes = (rows, columns, height, width, top, left, box_h / height, box_w / width)
    grid = (cdiv(height * width, pixels),)
    kernels.upsample[grid](logits, confidence, out, *sizes, classes, padded, pixels)
    return out
