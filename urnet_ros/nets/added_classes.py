"""A head for classes that are added to a trained network, which itself stays as it is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from urnet_ros.nets.layers import ConvNorm, resize

_WIDTH = 48
_START = -4.0  # the logit of an untrained class


class AddedClasses(nn.Module):
    """A small feature pyramid. A new class wins where its output is above 0."""

    def __init__(self, widths: Sequence[int], count: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(ConvNorm(width, _WIDTH) for width in widths)
        self.mixers = nn.ModuleList(
            nn.Sequential(
                ConvNorm(_WIDTH, _WIDTH, 3, groups=_WIDTH), ConvNorm(_WIDTH, _WIDTH), nn.ReLU()
            )
            for _ in widths
        )
        self.dropout = nn.Dropout2d(0.1)
        self.classifier = nn.Conv2d(_WIDTH, count, 1)
        nn.init.constant_(self.classifier.bias, _START)  # type: ignore[arg-type]

    def forward(self, logits: Tensor, features: list[Tensor]) -> Tensor:
        merged = None
        for x, lateral, mix in reversed([*zip(features, self.laterals, self.mixers, strict=True)]):
            x = lateral(self.dropout(x) if x.shape[1] >= _WIDTH else x)
            merged = mix(x if merged is None else x + resize(merged, x.shape[2:]))
        added = resize(self.classifier(merged), logits.shape[2:])
        return torch.cat([logits, added + logits.amax(1, keepdim=True)], 1)
