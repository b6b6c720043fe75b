"""Converts the state dict of an official DFormerv2 checkpoint to our networks' layout."""

import re

import torch
from torch import Tensor

StateDict = dict[str, Tensor]

_BLOCK = r"^layers\.(\d)\.blocks\.(\d+)\."
_OUR_BLOCK = r"encoder.stages.\1.blocks.\2."
_BLOCK_RENAMES = {
    "cnn_pos_encode.dwconv": "positions.conv",
    "layer_norm1": "attention.norm",
    "layer_norm2": "feed_forward.norm",
    "gamma_1": "attention.scale",
    "gamma_2": "feed_forward.scale",
    "Geo.weight": "attention.branch.prior.memory",
    "Geo.decay": "attention.branch.prior.log_rates",
    "Attention.q_proj": "attention.branch.query",
    "Attention.k_proj": "attention.branch.key",
    "Attention.v_proj": "attention.branch.value",
    "Attention.lepe.dwconv": "attention.branch.local",
    "Attention.out_proj": "attention.branch.project",
    "ffn.fc1": "feed_forward.branch.expand",
    "ffn.dwconv.dwconv": "feed_forward.branch.positions.conv",
    "ffn.fc2": "feed_forward.branch.project",
}
_RENAMES = {
    **{_BLOCK + theirs: _OUR_BLOCK + ours for theirs, ours in _BLOCK_RENAMES.items()},
    **{
        rf"^patch_embed\.proj\.{3 * n + offset}\.": f"encoder.stages.0.entry.{2 * n}.{kind}."
        for n in range(4)
        for offset, kind in enumerate(["conv", "norm"])
    },
    **{
        rf"^layers\.{stage}\.downsample\.{theirs}": f"encoder.stages.{stage + 1}.entry.{ours}"
        for stage in range(3)
        for theirs, ours in [("reduction", "conv"), ("norm", "norm")]
    },
    r"^extra_norms": "output_norms",
    r"^decode_head\.squeeze": "decoder.gather.merge",
    r"^decode_head\.hamburger\.ham_in\.conv": "decoder.lower",
    r"^decode_head\.hamburger\.ham_out": "decoder.upper",
    r"^decode_head\.align": "decoder.align",
    r"^decode_head\.conv_seg": "decoder.classifier",
    r"^decode_head": "decoder",  # another decoder's: kept, so that loading rejects it
}
_EXTRA_DECODER_EPSILON = 1e-3 - 1e-5  # Their decoder's batch norms use 1e-3, ours torch's default.


def convert_state_dict(theirs: StateDict) -> StateDict:
    """Return a state dict that gives the same logits here, without the unused tensors."""
    ours = {new: tensor.float() for name, tensor in theirs.items() if (new := _renamed(name))}
    for name in list(ours):
        if name.endswith(".scale"):
            ours[name] = ours[name].flatten()
        elif name.endswith(".memory"):
            ours[name] = ours[name].reshape(2, 1)
        elif name.endswith(".log_rates"):
            _deinterleave_rope(ours, name.removesuffix("prior.log_rates"), len(ours[name]))
        elif name.endswith(".running_var"):
            _fold_into_norm(ours, name.removesuffix("norm.running_var"))
    if "decoder.gather.merge.conv.weight" in ours:
        _fold_output_norms(ours, "decoder.gather.merge.")
    return {name: tensor for name, tensor in ours.items() if not name.startswith("output_norms")}


def _renamed(name: str) -> str | None:
    name = re.sub(r"^(_orig_mod\.|module\.|backbone\.)+", "", name).replace(".bn.", ".norm.")
    for pattern, replacement in _RENAMES.items():
        if re.match(pattern, name):
            return re.sub(pattern, replacement, name)
    return None


def _deinterleave_rope(ours: StateDict, attention: str, heads: int) -> None:
    """Reorder for RoPE: they pair interleaved channels of a head, we pair its two halves."""
    for part in ("query.weight", "query.bias", "key.weight", "key.bias"):
        pairs = ours[attention + part].unflatten(0, (heads, -1, 2))
        ours[attention + part] = pairs.transpose(1, 2).flatten(0, 2)


def _fold_into_norm(ours: StateDict, layer: str) -> None:
    """Fold a convolution's bias, or another epsilon, into the statistics of the norm after it."""
    mean, variance = f"{layer}norm.running_mean", f"{layer}norm.running_var"
    if layer.startswith("decoder"):
        ours[variance] = ours[variance] + _EXTRA_DECODER_EPSILON
    else:
        ours[mean] = ours[mean] - ours.pop(f"{layer}conv.bias")


def _fold_output_norms(ours: StateDict, layer: str) -> None:
    """Fold the scales and shifts of the encoder's output norms into the layer that reads them."""
    scale, shift = (
        torch.cat([ours[f"output_norms.{stage}.{kind}"] for stage in range(3)])
        for kind in ("weight", "bias")
    )
    weight, mean = f"{layer}conv.weight", f"{layer}norm.running_mean"
    ours[mean] = ours[mean] - ours[weight].flatten(1) @ shift
    ours[weight] = ours[weight] * scale[:, None, None]
