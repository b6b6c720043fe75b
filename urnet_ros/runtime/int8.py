"""Eight-bit arithmetic for the dense convolutions, where nearly all multiplications are.

Depthwise convolutions and the residual streams stay in floating point: they gain no speed from
int8, and lose accuracy. A calibration is the range of each such layer's input. It lies beside the
weights, in a small file, and holds for any input size and label set.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.runtime.graph import FrameGraph, ModelSource
from urnet_ros.utils.atomic import atomic_write

Ranges = dict[str, tuple[float, float]]

_MIN_CHANNELS = 16
# Without VNNI, x86 adds two products in 16 bits. Weights up to 64 cannot overflow that, so every
# processor gives the accuracy that was measured.
_MAX_WEIGHT = 64
_COVERED = 0.75  # the share of frames whose extremes a range holds

logger = logging.getLogger(__name__)


class QuantisedLayer(nn.Module):
    """Rounds a dense layer's input and weights; an engine then runs it on integers."""

    def __init__(self, layer: nn.Conv2d | nn.Linear, low: float, high: float) -> None:
        super().__init__()
        self.layer = layer
        self.levels = (0, 255) if low >= 0 else (-128, 127)
        self.step = max(high, -low, 1e-6) / self.levels[1]
        self.weight_steps = layer.weight.abs().flatten(1).amax(1).clamp(min=1e-6) / _MAX_WEIGHT
        self.zeros = torch.zeros(len(layer.weight), dtype=torch.int32)

    def forward(self, x: Tensor) -> Tensor:
        layer = self.layer
        x = torch.fake_quantize_per_tensor_affine(x, self.step, 0, *self.levels)
        weight = torch.fake_quantize_per_channel_affine(
            layer.weight, self.weight_steps, self.zeros, 0, -127, 127
        )
        if isinstance(layer, nn.Linear):
            return F.linear(x, weight, layer.bias)
        return F.conv2d(x, weight, layer.bias, layer.stride, layer.padding, layer.dilation)


def _dense_layers(graph: FrameGraph) -> dict[str, nn.Conv2d | nn.Linear]:
    return {
        name: layer
        for name, layer in graph.named_modules()
        if (
            isinstance(layer, nn.Conv2d)
            and layer.groups == 1
            and layer.in_channels >= _MIN_CHANNELS
        )
        or (isinstance(layer, nn.Linear) and ".pretrained." in name)
    }


def quantise(graph: FrameGraph, ranges: Ranges) -> FrameGraph:
    """Swap the calibrated layers, in place."""
    for name, layer in _dense_layers(graph).items():
        if name in ranges:
            parent, _, child = name.rpartition(".")
            setattr(graph.get_submodule(parent), child, QuantisedLayer(layer, *ranges[name]))
    return graph


@torch.inference_mode()
def measure_ranges(graph: FrameGraph, inputs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Ranges:
    """Watch each dense layer while the graph runs on letterboxed frames."""
    extremes = defaultdict(list)

    def watch(name: str, _: nn.Module, arguments: tuple[Tensor]) -> None:
        extremes[name].append((arguments[0].amin().item(), arguments[0].amax().item()))

    for name, layer in _dense_layers(graph).items():
        layer.register_forward_pre_hook(partial(watch, name))
    for arrays in inputs:
        graph(*map(torch.from_numpy, arrays))
    bounds = {name: np.quantile(x, [1 - _COVERED, _COVERED], 0) for name, x in extremes.items()}
    return {name: tuple(x.diagonal().round(4).tolist()) for name, x in bounds.items()}


def ranges_path(source: ModelSource) -> Path:
    return source.path.with_suffix(".int8.json")


def save_ranges(source: ModelSource, ranges: Ranges, path: Path | None = None) -> None:
    """Write a calibration: to `path`, or beside its weights."""
    content = {"weights_sha256": source.digest, "ranges": ranges}
    with atomic_write([path or ranges_path(source)]) as (temporary,):
        temporary.write_text(json.dumps(content) + "\n")


def load_ranges(source: ModelSource) -> Ranges | None:
    """The calibration of exactly these weights, if there is one."""
    path = ranges_path(source)
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        ranges = {
            name: (float(low), float(high)) for name, (low, high) in content["ranges"].items()
        }
        if not (ranges and np.isfinite(list(ranges.values())).all()):
            raise ValueError("its ranges are missing or not finite")
        if content["weights_sha256"] != source.digest:
            raise ValueError("it was made for other weights")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        logger.warning("not using int8: %s: %s; run `urnet calibrate --overwrite`", path, error)
        return None
    return ranges
