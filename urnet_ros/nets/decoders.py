"""The decoders that the papers compare PMD with: Ham, which is DFormerv2's, and SegFormer's MLP."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.layers import ConvNorm, resize


class ResizeConcat(nn.Module):
    """Resizes feature maps to the first one's size, concatenates them and applies a 1x1 conv."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.widths = list(widths)
        self.merge = ConvNorm(sum(widths), width)

    def forward(self, features: list[Tensor]) -> Tensor:
        return self.merge(torch.cat([resize(x, features[0].shape[2:]) for x in features], 1))


class NMF(nn.Module):
    """Replaces non-negative features by their low-rank non-negative matrix factorisation (NMF)."""

    bases: Tensor

    def __init__(self, width: int, rank: int = 64) -> None:
        super().__init__()
        # Training draws new random bases at each call, so any will do. Inference uses a fixed set,
        # so that a frame always gets the same labels.
        seeded = torch.Generator().manual_seed(0)
        self.register_buffer("bases", torch.rand(1, width, rank, generator=seeded))

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.permute(0, 2, 3, 1).flatten(1, 2).float()  # Sums over them overflow float16.
        bases = self.bases.float().expand(x.shape[0], -1, -1)
        bases = F.normalize(torch.rand_like(bases) if self.training else bases, dim=1)
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            coef = (pixels @ bases).softmax(-1)
            for _ in range(6 if self.training else 7):
                coef = _nmf_update(coef, bases, pixels)
                bases = _nmf_update(bases, coef, pixels.transpose(1, 2))
            pixels = _nmf_update(coef, bases, pixels) @ bases.transpose(1, 2)
        return pixels.reshape(-1, *x.shape[2:], x.shape[1]).permute(0, 3, 1, 2).to(x.dtype)


def _nmf_update(left: Tensor, right: Tensor, target: Tensor) -> Tensor:
    """Lee and Seung's multiplicative update of `left`, for `left @ right.T` close to `target`."""
    return left * (target @ right) / (left @ (right.transpose(1, 2) @ right) + 1e-6)


class HamDecoder(nn.Module):
    """The light Hamburger head on the last three stages; logits at 1/8 of the input's size."""

    def __init__(self, widths: Sequence[int], num_classes: int, width: int = 256) -> None:
        super().__init__()
        inner = 512  # In every published size; `width` is that of the last layer alone.
        self.gather = ResizeConcat(widths[1:], inner)
        self.lower = nn.Conv2d(inner, inner, 1)
        self.factorise = NMF(inner)
        self.upper = ConvNorm(inner, inner)
        self.align = ConvNorm(inner, width)
        self.dropout = nn.Dropout2d(0.1)
        self.classifier = nn.Conv2d(width, num_classes, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        x = self.gather(features[1:]).relu()
        x = (x + self.upper(self.factorise(self.lower(x).relu()))).relu()
        return self.classifier(self.dropout(self.align(x).relu()))


class MLPDecoder(nn.Module):
    """A linear layer on each stage and one across them; logits at 1/4 of the input's size."""

    def __init__(self, widths: Sequence[int], num_classes: int, width: int = 256) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in widths)
        self.gather = ResizeConcat([width] * len(widths), width)
        self.dropout = nn.Dropout2d(0.1)
        self.classifier = nn.Conv2d(width, num_classes, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        features = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        return self.classifier(self.dropout(self.gather(features).relu()))


class NoDecoder(nn.Module):
    """Lets a weights file hold only a pretrained encoder."""

    def __init__(self, widths: Sequence[int], num_classes: int) -> None:
        super().__init__()

    def forward(self, features: list[Tensor]) -> Tensor:
        raise ValueError("this model has no decoder; train it with --set init=FILE first")
