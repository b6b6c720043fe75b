"""The networks, by name. Torch only."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from torch import nn

from urnet_ros.nets.layers import Classifier
from urnet_ros.nets.network import Encoder, Network, fuse
from urnet_ros.nets.pmd import PMD
from urnet_ros.nets.teacher import DinoEncoder, TeacherDecoder
from urnet_ros.nets.urnet import URNetEncoder

__all__ = ["ARCHITECTURES", "DECODERS", "Network", "build", "fuse"]

# Each name's encoder, and the decoder that it has unless another is asked for.
ARCHITECTURES: dict[str, tuple[Callable[..., Encoder], str]] = {
    "urnet-t": (partial(URNetEncoder, (48, 96, 192, 384), (3, 4, 6, 3)), "pmd"),
    "urnet-s": (partial(URNetEncoder, (56, 112, 224, 448), (5, 6, 18, 3)), "pmd"),
    "urnet-b": (partial(URNetEncoder, (80, 160, 320, 640), (7, 8, 21, 3)), "pmd"),
    "urnet-l": (partial(URNetEncoder, (80, 160, 320, 640), (7, 8, 36, 3)), "pmd"),
    "dinov2-s": (partial(DinoEncoder, "facebook/dinov2-small"), "teacher"),
    "dinov2-b": (partial(DinoEncoder, "facebook/dinov2-base"), "teacher"),
}

DECODERS: dict[str, Callable[[Sequence[int], int], nn.Module]] = {
    "pmd": PMD,
    "teacher": TeacherDecoder,
    "classifier": Classifier,
}


def build(name: str, num_classes: int = 40, decoder: str | None = None, **options: Any) -> Network:
    """Build an unfused network with random weights; `options` go to its encoder."""
    if name not in ARCHITECTURES:
        raise ValueError(f"unknown architecture {name!r}; expected one of {list(ARCHITECTURES)}")
    make_encoder, default_decoder = ARCHITECTURES[name]
    decoder = decoder or default_decoder
    if decoder not in DECODERS:
        raise ValueError(f"unknown decoder {decoder!r}; expected one of {list(DECODERS)}")
    encoder = make_encoder(**options)
    return Network(encoder, DECODERS[decoder](encoder.widths, num_classes))
