"""Small layers that several networks use."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval


class ConvNorm(nn.Module):
    """A convolution and a batch norm, which fuse into one convolution."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.conv(x))

    def fused(self) -> nn.Conv2d:
        return fuse_conv_bn_eval(self.conv, self.norm)


class ClassifierHead(nn.Module):
    """The pretraining head: one label for the whole image, as a 1x1 map."""

    def __init__(self, widths: Sequence[int], num_classes: int) -> None:
        super().__init__()
        self.mix = ConvNorm(widths[-1], widths[-1])
        self.classifier = nn.Conv2d(widths[-1], num_classes, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        return self.classifier(self.mix(features[-1]).relu().mean((2, 3), keepdim=True))


def resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Resize feature maps bilinearly to (height, width)."""
    return F.interpolate(x, size=tuple(size), mode="bilinear", align_corners=False)
