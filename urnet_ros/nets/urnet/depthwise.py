"""A depthwise convolution that trains fast on a CPU too."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def depthwise(x: Tensor, kernel: Tensor) -> Tensor:
    """Convolve each channel with its own odd, square kernel, keeping the size."""
    return _CpuDepthwise.apply(x, kernel) if x.device.type == "cpu" else _convolve(x, kernel)


def _convolve(x: Tensor, kernel: Tensor) -> Tensor:
    return F.conv2d(x, kernel, padding=kernel.shape[-1] // 2, groups=len(kernel))


class _CpuDepthwise(torch.autograd.Function):
    """The weight gradient as a convolution: beyond 3x3, oneDNN's own is several times slower."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor) -> Tensor:
        result = _convolve(x, kernel)
        ctx.save_for_backward(x.to(result.dtype), kernel.to(result.dtype))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, kernel = ctx.saved_tensors
        planes = x.permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)  # channels last
        filters = gradient.flatten(0, 1)[:, None]
        per_sample = F.conv2d(planes, filters, padding=kernel.shape[-1] // 2, groups=len(filters))
        summed = per_sample.reshape(len(x), *kernel.shape).float().sum(0)
        return _convolve(gradient, kernel.flip(2, 3)), summed
