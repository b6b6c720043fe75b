"""Converts an official DFormerv2 checkpoint into a weights file."""

import argparse
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch

from urnet_ros.data.layouts.lists import read_classes
from urnet_ros.data.layouts.published.sunrgbd import sun37
from urnet_ros.labels.label_set import LabelSet, nyu40
from urnet_ros.nets import Network
from urnet_ros.nets.dformerv2.dformer_encoder import BASE, LARGE, SMALL
from urnet_ros.papers.dformer_tensors import StateDict, convert_state_dict
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import STRETCHED, ModelInfo

Channels = Literal["rgb", "bgr"]

_SIZE_BY_FIRST_WIDTH = {SMALL.widths[0]: "s", BASE.widths[0]: "b", LARGE.widths[0]: "l"}
# A checkpoint holds none of this. The authors' loader feeds BGR, except for SUN RGB-D.
_BY_CLASS_COUNT: dict[int | None, tuple[LabelSet | None, tuple[int, int], Channels]] = {
    40: (nyu40(), (480, 640), "bgr"),
    37: (sun37(), (530, 730), "rgb"),
    None: (None, (480, 640), "bgr"),
}
_OPTIONAL_BUFFERS = ("factorise.bases", "num_batches_tracked")


def import_checkpoint(
    path: Path, output: Path, classes: Path | None = None, channels: Channels | None = None
) -> ModelInfo:
    """Write `output`. An ImageNet checkpoint gives only an encoder, for a recipe's `init`."""
    tensors = _read(path)
    info = _infer_info(path, tensors, classes)
    if channels:
        info = replace(info, normalisation=replace(STRETCHED, channels=channels))
    net = info.build()
    _load_strict(net, tensors, path)
    weights.save(output, net, info)
    return info


def _read(path: Path) -> StateDict:
    if torch.__version__ < "2.5.0a0":
        raise ValueError(f"reading a checkpoint safely needs torch 2.5, not {torch.__version__}")
    try:
        # Pretraining checkpoints hold their command line, which is plain data.
        with torch.serialization.safe_globals([argparse.Namespace]):
            found = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, OSError) as error:
        raise ValueError(
            f"{path} is damaged, is not a torch checkpoint, or holds objects other than weights"
        ) from error
    try:
        for key in ("model", "state_dict"):
            found = found.get(key, found)
        return convert_state_dict(found)
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is not a complete DFormerv2 checkpoint ({error})") from None


def _infer_info(path: Path, tensors: StateDict, classes: Path | None) -> ModelInfo:
    width = len(tensors.get("encoder.stages.0.blocks.0.attention.norm.weight", ()))
    if width not in _SIZE_BY_FIRST_WIDTH:
        raise ValueError(f"{path} is not a DFormerv2 S, B or L; the first DFormer is not supported")
    name = f"dformerv2-{_SIZE_BY_FIRST_WIDTH[width]}"
    if "decoder.classifier.weight" not in tensors:
        return ModelInfo(name, (224, 224), LabelSet((), ()), STRETCHED, {"decoder": "none"})
    count, decoder_width = tensors["decoder.classifier.weight"].shape[:2]
    known, size, channels = _BY_CLASS_COUNT.get(count, _BY_CLASS_COUNT[None])
    label_set = read_classes(classes, [])[0] if classes else known
    if not label_set or len(label_set.names) != count:
        raise ValueError(f"{path} has {count} classes; name them with --classes FILE, one a line")
    normalisation = replace(STRETCHED, channels=channels)
    return ModelInfo(name, size, label_set, normalisation, {"decoder_width": decoder_width})


def _load_strict(net: Network, tensors: StateDict, path: Path) -> None:
    """Load strictly: a network that is partly random would still give labels."""
    expected = net.state_dict()
    for key in sorted(expected.keys() | tensors.keys()):
        if key.endswith(_OPTIONAL_BUFFERS):
            continue
        if key not in tensors or key not in expected or tensors[key].shape != expected[key].shape:
            raise ValueError(f"{path} is not a published DFormerv2: {key} is missing or differs")
    net.load_state_dict(tensors, strict=False)
