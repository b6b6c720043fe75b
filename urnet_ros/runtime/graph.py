"""The one graph that every back end runs: letterboxed frames in, low-resolution scores out."""

import torch
from torch import Tensor, nn

from urnet_ros.nets import Network
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.runtime.normalise import Normalise


class FrameGraph(nn.Module):
    """Takes uint8 colour (NxHxWx3) and metres (NxHxW, holes 0).

    Gives logits (NxhxwxC) and the best class's probability, from 0 to 255 (Nxhxw).
    `targets` maps each class to a group, whose probability is the sum of its classes'.
    """

    groups: Tensor | None

    def __init__(self, net: Network, rule: Normalisation, targets: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.normalise = Normalise(rule)
        self.net = net
        self.net_dtype = torch.float32
        groups = nn.functional.one_hot(torch.tensor(targets)).float() if targets else None
        self.register_buffer("groups", groups)

    def cast(self, dtype: torch.dtype) -> "FrameGraph":
        """Run the network, but not the steps around it, in `dtype` and channels-last."""
        self.net.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.net_dtype = dtype
        return self

    def forward(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        rgb, depth = self.normalise.packed_color(rgb.float()), self.normalise.depth(depth[:, None])
        logits = self.net(rgb.to(self.net_dtype), depth.to(self.net_dtype))
        logits = logits.permute(0, 2, 3, 1).float().contiguous()
        probabilities = logits.softmax(3)
        if self.groups is not None:
            probabilities = probabilities @ self.groups
            logits = probabilities.clamp(min=1e-12).log()
        return logits, (probabilities.amax(3) * 255 + 0.5).clamp(max=255).to(torch.uint8)
