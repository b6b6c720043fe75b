"""Model initialisation, and class weights for the loss."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from urnet_ros.backbones import BACKBONES, LICENCE
from urnet_ros.data.dataset import Dataset
from urnet_ros.labels.label_set import LabelSet, name_key
from urnet_ros.nets import Network
from urnet_ros.nets.vision_transformer import PATCH
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import STRETCHED, ModelInfo
from urnet_ros.training.provenance import sources_of
from urnet_ros.training.recipe import Recipe

_MIN_FREQUENCY = 1e-3  # caps the weight of rarer classes

log = logging.getLogger(__name__)


def init_model(
    recipe: Recipe, dataset: Dataset, options: dict[str, Any] | None = None
) -> tuple[Network, ModelInfo]:
    """Build the recipe's network for the data set's classes, and load what matches of `init`.

    `options` are those that a resumed run's network was built with.
    """
    backbone = BACKBONES.get(recipe.architecture)
    info = ModelInfo(
        recipe.architecture,
        recipe.input_size,
        dataset.label_set,
        options=_options(recipe, dataset.label_set) if options is None else options,
        input_step=2 * PATCH if backbone else 0,
        sources={backbone.repository: LICENCE} if backbone else {},
    )
    net = info.build()
    if recipe.init:
        old, old_info = weights.load(recipe.init)
        if old_info.architecture != info.architecture:
            raise ValueError(
                f"init {recipe.init} is a {old_info.architecture}, not a {info.architecture}"
            )
        _load_matching(net, info.label_set, old, old_info.label_set)
        info = replace(
            info,
            normalisation=old_info.normalisation,
            input_step=old_info.input_step,
            sources=sources_of(recipe.init),
        )
    if not dataset.metric and info.normalisation.depth == "metric":
        log.info("The depth is not metric, so the model will use per-image min-max normalisation")
        info = replace(info, normalisation=STRETCHED)
    return net, info


def _options(recipe: Recipe, classes: LabelSet) -> dict[str, Any]:
    """Keep the refiner of `init` and, for the same classes, its added heads."""
    kept: dict[str, Any] = {}
    if recipe.init:
        old = weights.read_info(recipe.init)
        if old.options.get("decoder") == "refined":
            kept["decoder"] = "refined"
        if "added_classes" in old.options and old.label_set.names == classes.names:
            kept["added_classes"] = old.options["added_classes"]
    return kept | recipe.options


def freeze(net: Network, parts: Sequence[str]) -> None:
    """Fix the weights and batch statistics of each part, such as `encoder.stages.0`."""
    layers = dict(net.named_modules())
    parameters = dict(net.named_parameters())
    for part in parts:
        if part not in layers:
            raise ValueError(f"frozen: the network has no part {part!r}; try encoder or decoder")
        layers[part].requires_grad_(False)
        for layer in layers[part].modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
    if not any(x.requires_grad for x in parameters.values()):
        raise ValueError("frozen: no part of the network is left to train")


def _load_matching(net: Network, classes: LabelSet, old: Network, old_classes: LabelSet) -> None:
    """Copy tensors that match in name and shape; match the classifier's rows by class name."""
    known = {name_key(name): row for row, name in enumerate(old_classes.names)}
    rows = {i: known[name_key(n)] for i, n in enumerate(classes.names) if name_key(n) in known}
    state, missing = old.own_state(), []
    for key, x in net.own_state().items():
        if key not in state or state[key].shape[1:] != x.shape[1:]:
            missing.append(key)
        elif key.startswith("decoder.") and ".classifier." in key and len(x) == len(classes.names):
            own = {new: row for new, row in rows.items() if row < len(state[key])}
            x[list(own)] = state[key][list(own.values())]
        elif state[key].shape == x.shape:
            x.copy_(state[key])
        else:
            missing.append(key)
    counts = len(rows), len(classes.names), len(missing)
    log.info("Loaded `init`: %d of %d classes match by name, %d tensors newly initialised", *counts)


def class_weights(counts: np.ndarray, balance: float) -> Tensor:
    """Inverse-frequency weights to the power `balance`, normalised to a mean of 1 over pixels."""
    frequency = counts / counts.sum()
    weight = np.maximum(frequency, _MIN_FREQUENCY) ** -balance
    return torch.tensor(weight / (weight @ frequency), dtype=torch.float32)
