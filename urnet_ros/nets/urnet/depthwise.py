"""A depthwise convolution that trains fast on a CPU too."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def depthwise(x: Tensor, kernel: Tensor) -> Tensor:
    """Convolve each channel with its own odd, square kernel, keeping the size."""
    return _OnCpu.apply(x, kernel) if x.device.type == "cpu" else _convolve(x, kernel)


def _convolve(x: Tensor, kernel: Tensor) -> Tensor:
    return F.conv2d(x, kernel, padding=kernel.shape[-1] // 2, groups=len(kernel))


class _OnCpu(torch.autograd.Function):
    """Beyond 3x3, oneDNN's kernel gradient is several times slower than a convolution for it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor) -> Tensor:
        result = _convolve(x, kernel)
        ctx.save_for_backward(x.to(result.dtype), kernel.to(result.dtype))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, kernel = ctx.saved_tensors
        planes = x.permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)  # channels last
        masks = gradient.flatten(0, 1)[:, None]
        each = F.conv2d(planes, masks, padding=kernel.shape[-1] // 2, groups=len(masks))
        summed = each.reshape(len(x), *kernel.shape).float().sum(0)
        return _convolve(gradient, kernel.flip(2, 3)), summed
