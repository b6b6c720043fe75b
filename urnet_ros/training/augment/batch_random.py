"""Random numbers that depend on the step and the sample, not on the number of processes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from urnet_ros.nets.layers import resize


class BatchRandom:
    """Draws for a whole batch of `count` samples, and gives this process's `share` of them."""

    def __init__(self, seed: int, count: int, share: slice, device: torch.device) -> None:
        self.generator = torch.Generator(device).manual_seed(seed)
        self.count, self.share, self.device = count, share, device

    def between(self, low: float, high: float, shape: Sequence[int] = (1, 1, 1)) -> Tensor:
        values = torch.empty(self.count, *shape, device=self.device)
        return values.uniform_(low, high, generator=self.generator)[self.share]

    def around(self, reach: float, shape: Sequence[int] = (1, 1, 1)) -> Tensor:
        return self.between(-reach, reach, shape)

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.between(0, 1) < probability

    def field(self, cells: int, size: Sequence[int]) -> Tensor:
        """Smooth noise between -1 and 1, with `cells` hills across."""
        return resize(self.around(1, (1, cells, cells)), size)

    def grain(self, shape: Sequence[int]) -> Tensor:
        """Pixel noise; one pattern serves the whole batch."""
        return torch.randn(*shape, generator=self.generator, device=self.device)
