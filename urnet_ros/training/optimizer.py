"""Optimisers, the learning-rate schedule, and the EMA of the weights."""

import copy
import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from urnet_ros.nets import Network
from urnet_ros.training.recipe import OptimizerConfig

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
    matrices, lr = group["params"], group["lr"]
    gradient = torch.stack([matrix.grad.flatten(1) for matrix in matrices])
    group["momentum"].lerp_(gradient, 1 - _MOMENTUM)
    update = _orthogonalise(gradient.lerp_(group["momentum"], _MOMENTUM))
    scale = 0.2 * max(update.shape[1:]) ** 0.5  # matches AdamW's update RMS, to share its lr
    steps = [x.view(matrices[0].shape) for x in update.float().contiguous()]
    torch._foreach_mul_(matrices, 1 - lr * group["weight_decay"])
    torch._foreach_add_(matrices, steps, alpha=-lr * scale)
    for matrix in matrices:
        matrix.grad = None  # AdamW skips these.


def _orthogonalise(x: Tensor) -> Tensor:
    """Bring all singular values near 1, by five Newton-Schulz steps."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalise(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def make_optimizer(model: nn.Module, settings: OptimizerConfig) -> torch.optim.Optimizer:
    """No weight decay on norms and biases. Muon updates the hidden layers' matrices."""
    no_decay, decay, hidden = [], [], defaultdict(list)
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        is_output = "classifier" in name or "adapters" in name
        if parameter.ndim < 2:
            no_decay.append(parameter)
        elif settings.name == "adamw" or is_output or min(parameter.shape[:2]) < 8:
            decay.append(parameter)
        else:
            hidden[parameter.shape].append(parameter)
    groups: list[dict[str, Any]] = [{"params": no_decay, "weight_decay": 0.0}, {"params": decay}]
    for group in hidden.values():
        groups.append({"params": group, "momentum": torch.stack([*group]).detach().flatten(2) * 0})
    return Muon(groups, settings.learning_rate, weight_decay=settings.weight_decay, foreach=True)


def learning_rate(settings: OptimizerConfig, progress: float) -> float:
    """The learning rate when a fraction `progress` of the run is done."""
    warmup = min(1.0, 0.02 + progress / settings.warmup) if settings.warmup else 1.0
    if settings.schedule == "cosine":
        return settings.learning_rate * warmup * (1 + math.cos(math.pi * progress)) / 2
    return settings.learning_rate * warmup * (1 - progress) ** settings.power


class ModelEma:
    """An exponential moving average (EMA) of a network's weights."""

    def __init__(self, net: Network, decay: float, keep_init: float) -> None:
        self.net, self.decay = copy.deepcopy(net).eval().requires_grad_(False), decay
        self._model, self._ema = _float_state(net), _float_state(self.net)
        self._init, self._keep_init = [x.clone() for x in self._ema if keep_init], keep_init

    def export(self) -> Network:
        """The EMA, interpolated towards the initial weights to limit forgetting on small data."""
        if not self._keep_init:
            return self.net
        net = copy.deepcopy(self.net)
        torch._foreach_lerp_(_float_state(net), self._init, self._keep_init)
        return net

    def update(self, step: int) -> None:
        """The decay warms up, so that the random initialisation fades in a short run too."""
        torch._foreach_lerp_(self._ema, self._model, 1 - min(self.decay, step / (step + 20)))


def _float_state(net: Network) -> list[Tensor]:
    return [x for x in net.own_state().values() if x.is_floating_point()]
