"""The pyramid merging decoder, equations 7 to 10."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.layers import ConvNorm, resize

# How many times the pyramid sums each stage's lateral; each is initialised to the inverse.
_GAINS = (10, 6, 3, 1)


def pyramid(laterals: Sequence[Tensor]) -> Tensor:
    """Equations 8 to 10: linear, and the same for every channel."""
    top = laterals[0]
    size = top.shape[2:]
    merged = running = _smooth(top)
    for lateral in laterals[1:]:
        top = lateral + resize(top, lateral.shape[2:])
        running = _smooth(running + resize(top, size))
        merged = merged + running
    fine = _pool_to_grid(merged, 4)
    coarse = resize(_pool_to_grid(fine, 2), fine.shape[2:]) + fine.mean((2, 3), keepdim=True)
    return merged + resize((fine + coarse) / 3, size)


def _smooth(x: Tensor) -> Tensor:
    return F.avg_pool2d(x, 3, stride=1, padding=1, count_include_pad=False)


def _pool_to_grid(x: Tensor, cells: int) -> Tensor:
    """Average over a coarse grid. Adaptive pooling would not export at every size."""
    rows, columns = ((int(side) + cells - 1) // cells for side in x.shape[2:])
    for kernel in ((rows, 1), (1, columns)):  # On a GPU, one thread walks each whole window.
        x = F.avg_pool2d(x, kernel, ceil_mode=True, count_include_pad=False)
    return x


class PMD(nn.Module):
    """Merges four stages into logits at the first one's size."""

    def __init__(self, widths: Sequence[int], num_classes: int, width: int = 256) -> None:
        super().__init__()
        spatial = [ConvNorm(inputs, inputs, 3, groups=inputs) for inputs in widths]
        for layer, gain in zip(spatial, _GAINS, strict=True):
            nn.init.constant_(layer.norm.weight, 1 / gain)
        self.spatial = nn.ModuleList(spatial)
        self.lateral = nn.ParameterList(nn.Linear(inputs, width).weight for inputs in widths)
        self.classifier = nn.Linear(width, num_classes)

    def forward(self, features: list[Tensor]) -> Tensor:
        if self.training:  # The same function and gradients on far fewer channels.
            return _decode(features, self.spatial, self._folded()) + _as_1x1(self.classifier.bias)
        merged = _decode(features, self.spatial, list(self.lateral))
        return F.conv2d(merged, _as_1x1(self.classifier.weight), self.classifier.bias)

    def _folded(self) -> list[Tensor]:
        """The pyramid is linear, so the classifier can come before it."""
        return [self.classifier.weight @ lateral for lateral in self.lateral]

    def fused(self) -> nn.Module:
        return FoldedPMD(self.spatial, self._folded(), self.classifier.bias)


class FoldedPMD(nn.Module):
    """A PMD with the classifier folded into its laterals."""

    def __init__(self, spatial: nn.ModuleList, lateral: list[Tensor], bias: Tensor) -> None:
        super().__init__()
        self.spatial = spatial
        self.lateral = nn.ParameterList(lateral)
        self.bias = nn.Parameter(bias)

    def forward(self, features: list[Tensor]) -> Tensor:
        return _decode(features, self.spatial, list(self.lateral)) + _as_1x1(self.bias)


def _decode(features: list[Tensor], spatial: nn.ModuleList, lateral: list[Tensor]) -> Tensor:
    """Equation 7, as a depthwise 3x3 and a 1x1, then the pyramid."""
    layers = zip(features, spatial, lateral, strict=True)
    return pyramid([F.conv2d(conv(x).relu(), _as_1x1(weight)) for x, conv, weight in layers])


def _as_1x1(x: Tensor) -> Tensor:
    return x[..., None, None]
