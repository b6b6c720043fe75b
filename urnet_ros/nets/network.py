"""What all networks share: an encoder, a decoder, and a way to fuse them for inference."""

import copy
from typing import TypeVar

from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Encoder(nn.Module):
    """Turns normalised colour and depth into feature maps, finest first."""

    widths: tuple[int, ...]  # channels of each feature map


class Network(nn.Module):
    """Colour (Nx3xHxW) and depth (Nx1xHxW) in, low-resolution logits out."""

    def __init__(self, encoder: Encoder, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, rgb: Tensor, depth: Tensor) -> Tensor:
        return self.decoder(self.encoder(rgb, depth))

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
