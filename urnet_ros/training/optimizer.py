"""Optimisers, their schedule, and the running average of the weights."""

import copy
import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from urnet_ros.nets import Network
from urnet_ros.training.recipe import Optimizer

_MOMENTUM = 0.95


class Muon(torch.optim.AdamW):
    """AdamW, but groups of equally shaped matrices take orthogonalised momentum steps.

    torch's own Muon takes no convolutions, and works on one matrix at a time.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if "momentum" in group:
                _muon_step(group)
        super().step()


def _muon_step(group: dict[str, Any]) -> None:
    matrices, rate = group["params"], group["lr"]
    gradient = torch.stack([matrix.grad.flatten(1) for matrix in matrices])
    group["momentum"].lerp_(gradient, 1 - _MOMENTUM)
    update = _orthogonalise(gradient.lerp_(group["momentum"], _MOMENTUM))
    scale = 0.2 * max(update.shape[1:]) ** 0.5  # as large as an AdamW step: one rate serves both
    steps = [x.view(matrices[0].shape) for x in update.float().contiguous()]
    torch._foreach_mul_(matrices, 1 - rate * group["weight_decay"])
    torch._foreach_add_(matrices, steps, alpha=-rate * scale)
    for matrix in matrices:
        matrix.grad = None  # AdamW passes over these.


def _orthogonalise(x: Tensor) -> Tensor:
    """Bring all singular values near 1, by five Newton-Schulz steps."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalise(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def make_optimizer(model: nn.Module, settings: Optimizer) -> torch.optim.Optimizer:
    """Norms and biases do not decay. Muon takes the hidden layers' matrices."""
    plain, decayed, hidden = [], [], defaultdict(list)
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        is_output = "classifier" in name or "adapters" in name
        if parameter.ndim < 2:
            plain.append(parameter)
        elif settings.name == "adamw" or is_output or min(parameter.shape[:2]) < 8:
            decayed.append(parameter)
        else:
            hidden[parameter.shape].append(parameter)
    groups: list[dict[str, Any]] = [{"params": plain, "weight_decay": 0.0}, {"params": decayed}]
    for same in hidden.values():
        groups.append({"params": same, "momentum": torch.stack([*same]).detach().flatten(2) * 0})
    return Muon(groups, settings.learning_rate, weight_decay=settings.weight_decay, foreach=True)


def learning_rate(settings: Optimizer, progress: float) -> float:
    """The rate when a share `progress` of the run is done."""
    rise = min(1.0, 0.02 + progress / settings.warmup) if settings.warmup else 1.0
    if settings.schedule == "cosine":
        return settings.learning_rate * rise * (1 + math.cos(math.pi * progress)) / 2
    return settings.learning_rate * rise * (1 - progress) ** settings.power


class Average:
    """An exponential moving average of a network."""

    def __init__(self, net: Network, decay: float, keep: float) -> None:
        self.net, self.decay = copy.deepcopy(net).eval().requires_grad_(False), decay
        self._live, self._mean = _floats(net), _floats(self.net)
        self._start, self._keep = [x.clone() for x in self._mean if keep], keep

    def result(self) -> Network:
        """The average, moved back towards the start: a run on few images forgets the others."""
        if not self._keep:
            return self.net
        net = copy.deepcopy(self.net)
        torch._foreach_lerp_(_floats(net), self._start, self._keep)
        return net

    def update(self, step: int) -> None:
        """Early on it follows closely, so that a short run forgets its random start."""
        torch._foreach_lerp_(self._mean, self._live, 1 - min(self.decay, step / (step + 20)))


def _floats(net: Network) -> list[Tensor]:
    return [x for x in net.own_state().values() if x.is_floating_point()]
