"""Eight-bit arithmetic for the dense layers, where nearly all multiplications are.

Depthwise convolutions and the residual streams stay in floating point. Each input channel has a
range of its own, whose scale moves into the weights, as in SmoothQuant (Xiao et al., 2023).
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.runtime.int8_ranges import Bound, Ranges

ModuleT = TypeVar("ModuleT", bound=nn.Module)

_MIN_CHANNELS = 16
# Without VNNI, x86 adds two products in 16 bits. Weights up to 64 cannot overflow that, so every
# processor gives the accuracy that was measured.
_MAX_WEIGHT = 64
_COVERED = 0.75  # the share of frames whose extremes a range holds
_SMOOTHING = 0.6  # 0 gives all channels one width of range, and 1 gives each its own
_MAX_SPREAD = 25  # A layer with a channel this much wider than its median stays in floating point.
_ONE_SIDED = -0.2  # ReLU and GELU give nothing lower


class QuantisedLayer(nn.Module):
    """Rounds a dense layer's input and weights; an engine then runs it on integers."""

    def __init__(self, layer: nn.Conv2d | nn.Linear, low: Bound, high: Bound) -> None:
        super().__init__()
        self.layer = layer
        is_linear = isinstance(layer, nn.Linear)
        weight = layer.weight[..., None, None] if is_linear else layer.weight
        lows, highs = (torch.tensor(x).expand(weight.shape[1])[:, None, None] for x in (low, high))
        if weight.shape[2] > 1 and lows.min() < 0:  # Padding needs the level 0 to mean zero.
            step, self.levels = highs.maximum(-lows).clamp(min=1e-6) / 127, (-128, 127)
            self.zero = torch.zeros_like(step)
        else:
            step, self.levels = (highs - lows).clamp(min=1e-6) / 255, (0, 255)
            self.zero = (-lows / step).round()
        self.scale, self.has_offset = 1 / step, bool(self.zero.any())
        weight = weight * step
        self.weight_steps = weight.abs().flatten(1).amax(1).clamp(min=1e-12) / _MAX_WEIGHT
        self.weight_zeros = torch.zeros(len(weight), dtype=torch.int32)
        self.weight, self.bias = weight, layer.bias
        if self.has_offset:
            offset = (self._rounded_weight() * self.zero).sum((1, 2, 3))
            self.bias = nn.Parameter((0 if layer.bias is None else layer.bias) - offset, False)

    def forward(self, x: Tensor) -> Tensor:
        layer, weight = self.layer, self._rounded_weight()
        if isinstance(layer, nn.Linear):  # On AVX2, OpenVINO's convolution is twice as fast.
            image = self._levels(x[:, None], (-1,)).permute(0, 3, 1, 2)
            return F.conv2d(image, weight, self.bias).permute(0, 2, 3, 1)[:, 0]
        levels = self._levels(x, (-1, 1, 1))
        return F.conv2d(levels, weight, self.bias, layer.stride, layer.padding, layer.dilation)

    def _rounded_weight(self) -> Tensor:
        return torch.fake_quantize_per_channel_affine(
            self.weight, self.weight_steps, self.weight_zeros, 0, -127, 127
        )

    def _levels(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        x = x * self.scale.view(shape)
        x = x + self.zero.view(shape) if self.has_offset else x
        return torch.fake_quantize_per_tensor_affine(x, 1.0, 0, *self.levels)


def _dense_layers(graph: nn.Module) -> dict[str, nn.Conv2d | nn.Linear]:
    return {
        name: layer
        for name, layer in graph.named_modules()
        if (
            isinstance(layer, nn.Conv2d)
            and layer.groups == 1
            and min(layer.in_channels, layer.out_channels) >= _MIN_CHANNELS
        )
        or (isinstance(layer, nn.Linear) and ".pretrained." in name)
    }


def quantise(graph: ModuleT, ranges: Ranges) -> ModuleT:
    """Swap the calibrated layers, in place."""
    for name, layer in _dense_layers(graph).items():
        if name in ranges:
            parent, _, child = name.rpartition(".")
            setattr(graph.get_submodule(parent), child, QuantisedLayer(layer, *ranges[name]))
    return graph


@torch.inference_mode()
def measure_ranges(graph: nn.Module, inputs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Ranges:
    """Watch each dense layer while the graph runs on letterboxed frames."""
    extremes = defaultdict(list)

    def watch(name: str, layer: nn.Module, arguments: tuple[Tensor]) -> None:
        others = (0, 1) if isinstance(layer, nn.Linear) else (0, 2, 3)
        extremes[name].append(
            [arguments[0].amin(others).numpy(), arguments[0].amax(others).numpy()]
        )

    for name, layer in _dense_layers(graph).items():
        layer.register_forward_pre_hook(partial(watch, name))
    for arrays in inputs:
        graph(*map(torch.from_numpy, arrays))
    ranges = {name: _range(*np.stack(x, 1)) for name, x in extremes.items()}
    return {name: bounds for name, bounds in ranges.items() if bounds}


def _range(lows: np.ndarray, highs: np.ndarray) -> tuple[Bound, Bound] | None:
    """A layer's range, from each frame's extremes in each channel."""
    is_one_sided = lows.min() > _ONE_SIDED
    origin = min(lows.min(), 0) if is_one_sided else np.median(lows + highs, 0) / 2
    reach = np.maximum(highs - origin, origin - lows)
    widest = reach.max(0)
    usual = max(np.median(widest), 1e-6)
    if widest.max() > _MAX_SPREAD * usual:
        return None
    width = np.maximum(widest, usual / 2) ** _SMOOTHING
    width *= np.quantile((reach / width).max(1), _COVERED)
    return _rounded(origin if is_one_sided else origin - width), _rounded(origin + width)


def _rounded(values: np.ndarray | float) -> Bound:
    return np.char.mod("%.3g", values).astype(float).tolist()
