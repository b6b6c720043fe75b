"""URNet's encoder: a colour and a depth stream of RepBlocks, joined by linear gated attention."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from urnet_ros.nets.layers import ConvNorm
from urnet_ros.nets.network import Encoder
from urnet_ros.nets.urnet import ablations
from urnet_ros.nets.urnet.depthwise import depthwise


class RepMixer(nn.Module):
    """The token mixer of equation 1: four depthwise branches, then one norm.

    No bias or norm lies inside a branch, so together they are one 7x7, at the borders too.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.square, self.point, self.row, self.column = (
            nn.Conv2d(width, width, kernel, padding="same", groups=width, bias=False)
            for kernel in ((3, 3), (1, 1), (1, 7), (7, 1))
        )
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:  # The same function and gradients in one pass over x.
            return self.norm(depthwise(x, self.kernel()))
        return self.norm(self.square(x) + self.point(x) + self.column(self.row(x)) + x)

    def kernel(self) -> Tensor:
        """Sum the four branches."""
        return (
            F.pad(self.square.weight, [2] * 4)
            + F.pad(self.point.weight + 1, [3] * 4)
            + self.column.weight * self.row.weight
        )

    def fused(self) -> nn.Conv2d:
        width = self.norm.num_features
        conv = nn.Conv2d(width, width, 7, padding=3, groups=width, bias=False).eval()
        conv.weight = nn.Parameter(self.kernel())
        return fuse_conv_bn_eval(conv, self.norm)


class Gate(nn.Module):
    """Equations 2 and 3: one value between 0 and 1 for each pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x.mean(1, keepdim=True)).sigmoid()


class SqueezeExcite(nn.Module):
    """Squeeze-and-excitation: scales channels by a function of their global average."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(width, width // 4)
        self.excite = nn.Linear(width // 4, width)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.excite(self.squeeze(x.mean((2, 3))).relu()).sigmoid()[:, :, None, None]


class LGA(nn.Module):
    """Linear gated attention, equations 2 to 6: each stream gates the other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rgb_gate, self.depth_gate = Gate(), Gate()
        self.rgb_se, self.depth_se = SqueezeExcite(width), SqueezeExcite(width)
        self.merge = ConvNorm(2 * width, width)

    def forward(self, rgb: Tensor, depth: Tensor) -> Tensor:
        rgb, depth = rgb * (1 + self.depth_gate(depth)), depth * (1 + self.rgb_gate(rgb))
        return self.merge(torch.cat([self.rgb_se(rgb), self.depth_se(depth)], 1))


class ChannelMixer(nn.Module):
    """Two 1x1 layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(width, 2 * width, 1)
        self.project = ConvNorm(2 * width, width)
        nn.init.constant_(self.project.norm.weight, 0.1)  # Blocks start near the identity.

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.expand(x).relu())


# The choices of tables 5 and 6. A token mixer is made from its width and its stage.
Mixer = Literal["rep", "attention", "xcit", "conv"]
MIXERS: dict[Mixer, Callable[[int, int], nn.Module]] = {
    "rep": lambda width, _: RepMixer(width),
    "attention": ablations.SelfAttentionMixer,
    "xcit": lambda width, _: ablations.CrossCovarianceMixer(width),
    "conv": lambda width, _: ablations.ConvMixer(width),
}
Fusion = Literal["lga", "add", "concat"]
FUSIONS: dict[Fusion, Callable[[int], nn.Module]] = {
    "lga": LGA,
    "add": ablations.AddFusion,
    "concat": ablations.ConcatFusion,
}


class RepBlock(nn.Module):
    """Mixes tokens in each stream, fuses the streams, and adds the result back to both."""

    def __init__(
        self, width: int, stage: int = 0, mixer: Mixer = "rep", fusion: Fusion = "lga"
    ) -> None:
        super().__init__()
        self.rgb_tokens, self.depth_tokens = (MIXERS[mixer](width, stage) for _ in range(2))
        self.fusion = FUSIONS[fusion](width)
        self.rgb_channels, self.depth_channels = ChannelMixer(width), ChannelMixer(width)

    def forward(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        joined = self.fusion(self.rgb_tokens(rgb), self.depth_tokens(depth))
        return rgb + self.rgb_channels(joined), depth + self.depth_channels(joined)


def _stem(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(
        ConvNorm(inputs, width // 2, 3, stride=2), nn.ReLU(), ConvNorm(width // 2, width, 3, 2)
    )


def _downsample(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(ConvNorm(inputs, inputs, 3, 2, groups=inputs), ConvNorm(inputs, width))


class URNetStage(nn.Module):
    """Downsamples both streams, then runs blocks on them."""

    def __init__(self, rgb_entry: nn.Module, depth_entry: nn.Module, blocks: list[RepBlock]):
        super().__init__()
        self.rgb_entry, self.depth_entry = rgb_entry, depth_entry
        self.blocks = nn.ModuleList(blocks)

    def forward(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        rgb, depth = self.rgb_entry(rgb), self.depth_entry(depth)
        for block in self.blocks:
            rgb, depth = block(rgb, depth)
        return rgb, depth


class URNetEncoder(Encoder):
    """Four stages, at 1/4 to 1/32 of the input's size; each gives the sum of its streams."""

    def __init__(
        self,
        widths: Sequence[int],
        blocks: Sequence[int],
        mixer: Mixer = "rep",
        fusion: Fusion = "lga",
    ) -> None:
        super().__init__()
        self.widths = tuple(widths)
        entries = [(_stem(3, widths[0]), _stem(1, widths[0]))] + [
            (_downsample(inputs, width), _downsample(inputs, width))
            for inputs, width in zip(widths, widths[1:], strict=False)
        ]
        self.stages = nn.ModuleList(
            URNetStage(*entry, [RepBlock(width, stage, mixer, fusion) for _ in range(count)])
            for stage, (entry, width, count) in enumerate(zip(entries, widths, blocks, strict=True))
        )

    def forward(self, rgb: Tensor, depth: Tensor) -> list[Tensor]:
        features = []
        for stage in self.stages:
            rgb, depth = stage(rgb, depth)
            features.append(rgb + depth)
        return features
