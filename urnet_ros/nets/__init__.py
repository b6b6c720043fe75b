"""The networks, by name. Torch only."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, get_args

from torch import nn

from urnet_ros.backbones import BACKBONES
from urnet_ros.nets.added_classes import AddedClasses
from urnet_ros.nets.decoders import HamDecoder, MLPDecoder, NoDecoder
from urnet_ros.nets.dformerv2.dformer_encoder import BASE, LARGE, SMALL, DFormerV2Encoder
from urnet_ros.nets.dinov2 import DinoEncoder, TeacherDecoder
from urnet_ros.nets.layers import ClassifierHead
from urnet_ros.nets.network import Encoder, Network, fuse
from urnet_ros.nets.urnet.pmd import PMD
from urnet_ros.nets.urnet.refine import RefinedPMD
from urnet_ros.nets.urnet.urnet_encoder import URNetEncoder

__all__ = ["ARCHITECTURES", "DECODERS", "Network", "build", "fuse"]

# Each architecture's encoder and default decoder.
ARCHITECTURES: dict[str, tuple[Callable[..., Encoder], str]] = {
    "urnet-t": (partial(URNetEncoder, (48, 96, 192, 384), (3, 4, 6, 3)), "pmd"),
    "urnet-s": (partial(URNetEncoder, (56, 112, 224, 448), (5, 6, 18, 3)), "pmd"),
    "urnet-b": (partial(URNetEncoder, (80, 160, 320, 640), (7, 8, 21, 3)), "pmd"),
    "urnet-l": (partial(URNetEncoder, (80, 160, 320, 640), (7, 8, 36, 3)), "pmd"),
    "dformerv2-s": (partial(DFormerV2Encoder, SMALL), "ham"),
    "dformerv2-b": (partial(DFormerV2Encoder, BASE), "ham"),
    "dformerv2-l": (partial(DFormerV2Encoder, LARGE), "ham"),
    **{name: (partial(DinoEncoder, backbone), "teacher") for name, backbone in BACKBONES.items()},
}

# Each takes the encoder's widths, the number of classes and, optionally, its own width.
DECODERS: dict[str, Callable[..., nn.Module]] = {
    "pmd": PMD,
    "refined": RefinedPMD,
    "ham": HamDecoder,
    "mlp": MLPDecoder,
    "teacher": TeacherDecoder,
    "classifier": ClassifierHead,
    "none": NoDecoder,
}


# Where a paper widens a decoder for an encoder.
DECODER_WIDTHS = {
    ("dformerv2-s", "ham"): 512,
    ("dformerv2-b", "ham"): 512,
    ("dformerv2-l", "ham"): 1024,
}


def build(
    name: str,
    num_classes: int = 40,
    decoder: str | None = None,
    decoder_width: int | None = None,
    added_classes: Sequence[int] = (),
    **options: Any,
) -> Network:
    """Build an unfused network with random weights; `options` go to its encoder.

    The last classes belong to heads of their own, each with as many as `added_classes` says.
    """
    if name not in ARCHITECTURES:
        raise ValueError(f"unknown architecture {name!r}; expected one of {list(ARCHITECTURES)}")
    make_encoder, default_decoder = ARCHITECTURES[name]
    decoder = decoder or default_decoder
    if decoder not in DECODERS:
        raise ValueError(f"unknown decoder {decoder!r}; expected one of {list(DECODERS)}")
    width = decoder_width or DECODER_WIDTHS.get((name, decoder))
    encoder = _make(name, make_encoder, **options)
    head = partial(DECODERS[decoder], encoder.widths, num_classes - sum(added_classes))
    added = (AddedClasses(encoder.widths, count) for count in added_classes)
    return Network(encoder, _make(decoder, head, width=width) if width else head(), added)


def _make(name: str, make: Callable[..., Any], /, **options: Any) -> Any:
    """Call `make`, after rejecting unknown options and values outside a `Literal`."""
    known = inspect.signature(make).parameters
    for option, value in options.items():
        if option not in known:
            raise ValueError(f"{name} has no option {option!r}; it has {list(known)}")
        choices = [item for item in get_args(known[option].annotation) if isinstance(item, str)]
        if choices and value not in choices:
            raise ValueError(f"{option} is {value!r}; expected one of {choices}")
    return make(**options)
