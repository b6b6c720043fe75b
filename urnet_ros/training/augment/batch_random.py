"""Random numbers that depend on the step and the sample, not on the number of processes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from urnet_ros.nets.layers import resize


class BatchRandom:
    """Draws for a global batch of `count` samples, and returns this process's `shard`."""

    def __init__(self, seed: int, count: int, shard: slice, device: torch.device) -> None:
        self.generator = torch.Generator(device).manual_seed(seed)
        self.count, self.shard, self.device = count, shard, device

    def uniform(self, low: float, high: float, shape: Sequence[int] = (1, 1, 1)) -> Tensor:
        values = torch.empty(self.count, *shape, device=self.device)
        return values.uniform_(low, high, generator=self.generator)[self.shard]

    def symmetric(self, limit: float, shape: Sequence[int] = (1, 1, 1)) -> Tensor:
        return self.uniform(-limit, limit, shape)

    def bernoulli(self, probability: float | Tensor) -> Tensor:
        return self.uniform(0, 1) < probability

    def smooth_noise(self, cells: int, size: Sequence[int]) -> Tensor:
        """Smooth noise between -1 and 1, upsampled from a `cells` x `cells` grid."""
        return resize(self.symmetric(1, (1, cells, cells)), size)

    def normal(self, shape: Sequence[int]) -> Tensor:
        """Standard normal noise, shared by the whole batch."""
        return torch.randn(*shape, generator=self.generator, device=self.device)
