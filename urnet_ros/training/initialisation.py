"""The network that a recipe starts from, and the weight of each class."""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from urnet_ros.data.dataset import Dataset
from urnet_ros.labels.label_set import LabelSet, name_key
from urnet_ros.nets import Network
from urnet_ros.runtime import weights
from urnet_ros.runtime.normalise import STRETCHED
from urnet_ros.runtime.weights import ModelInfo
from urnet_ros.training.recipe import Recipe

_RAREST = 1e-3  # rarer classes weigh no more than one of this frequency

log = logging.getLogger(__name__)


def start_model(recipe: Recipe, dataset: Dataset) -> tuple[Network, ModelInfo]:
    """Build the recipe's network for the data set's classes, from `init` as far as that fits."""
    info = ModelInfo(
        recipe.architecture, recipe.input_size, dataset.label_set, options=recipe.options
    )
    net = info.build()
    if recipe.init:
        old, old_info = weights.load(recipe.init)
        if old_info.architecture != info.architecture:
            raise ValueError(
                f"init {recipe.init} is a {old_info.architecture}, not a {info.architecture}"
            )
        _take_over(net, info.label_set, old, old_info.label_set)
        info = replace(info, normalisation=old_info.normalisation)
    if not dataset.metric and info.normalisation.depth == "metric":
        log.info("This depth has no unit, so the model will read depth stretched for each image")
        info = replace(info, normalisation=STRETCHED)
    return net, info


def _take_over(net: Network, classes: LabelSet, old: Network, old_classes: LabelSet) -> None:
    """Copy each tensor that fits; of the classifier, the rows of classes with the same name."""
    known = {name_key(name): row for row, name in enumerate(old_classes.names)}
    rows = {i: known[name_key(n)] for i, n in enumerate(classes.names) if name_key(n) in known}
    state, fresh = old.own_state(), []
    for key, x in net.own_state().items():
        if key not in state or state[key].shape[1:] != x.shape[1:]:
            fresh.append(key)
        elif ".classifier." in key and len(x) == len(classes.names):
            x[list(rows)] = state[key][list(rows.values())]
        elif state[key].shape == x.shape:
            x.copy_(state[key])
        else:
            fresh.append(key)
    log.info(
        "Starting from trained weights: they know %d of the %d classes, and lack %d tensors",
        *(len(rows), len(classes.names), len(fresh)),
    )


def class_weights(counts: np.ndarray, balance: float) -> Tensor:
    """Weigh rare classes up, keeping the mean over pixels at 1."""
    frequency = counts / counts.sum()
    weight = np.maximum(frequency, _RAREST) ** -balance
    return torch.tensor(weight / (weight @ frequency), dtype=torch.float32)
