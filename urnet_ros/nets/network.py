"""What all networks share: an encoder, a decoder, and a way to fuse them for inference."""

import copy
from collections.abc import Iterable
from typing import TypeVar

from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Encoder(nn.Module):
    """Turns normalised colour and depth into feature maps, finest first."""

    widths: tuple[int, ...]  # channels of each feature map


class Network(nn.Module):
    """Colour (Nx3xHxW) and depth (Nx1xHxW) in, low-resolution logits out."""

    def __init__(
        self, encoder: Encoder, decoder: nn.Module, added: Iterable[nn.Module] = ()
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.added = nn.ModuleList(added)  # heads for classes that were taught later

    def forward(self, rgb: Tensor, depth: Tensor) -> Tensor:
        return self.decode(self.encoder(rgb, depth))

    def decode(self, features: list[Tensor]) -> Tensor:
        """The logits of all classes, from the encoder's features."""
        logits = self.decoder(features)
        for head in self.added:
            logits = head(logits, features)
        return logits

    def own_state(self) -> dict[str, Tensor]:
        """The state dict of a weights file: all but a pretrained backbone, which loads by name."""
        state = self.state_dict()
        return {key: x for key, x in state.items() if not key.startswith("encoder.pretrained.")}


def fuse(net: ModuleT) -> ModuleT:
    """Return a faster copy of `net` that gives its evaluation-mode logits."""
    fused = copy.deepcopy(net).eval().requires_grad_(False)
    _fuse_children(fused)
    return fused.eval().requires_grad_(False)


def _fuse_children(parent: nn.Module) -> None:
    """Swap each module that has `fused()` for its result, innermost first."""
    for name, child in list(parent.named_children()):
        _fuse_children(child)
        if fused := getattr(child, "fused", None):
            setattr(parent, name, fused())
