"""The training state, and the checkpoint from which an interrupted run resumes."""

import logging
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from urnet_ros.training.losses import Objective
from urnet_ros.training.optimizer import ModelEma
from urnet_ros.training.recipe import Recipe
from urnet_ros.utils.atomic import atomic_write

FORMAT_VERSION = 1
_MUTABLE_SETTINGS = {"compile", "precision", "save_minutes"}  # may change when a run resumes

log = logging.getLogger(__name__)


@dataclass
class TrainState:
    """Everything that a training step changes."""

    objective: Objective
    optimizer: torch.optim.Optimizer
    ema: ModelEma
    accelerator: Accelerator
    data: str  # the data sets' fingerprint
    options: dict[str, Any]  # what the network was built with
    step: int = 0
    seconds: float = 0.0

    def save(self, path: Path) -> None:
        """Write the checkpoint atomically, so that a kill leaves the old one or the new."""
        scaler = self.accelerator.scaler
        checkpoint = {
            "format_version": FORMAT_VERSION,
            "recipe": self.objective.recipe.model_dump(exclude=_MUTABLE_SETTINGS),
            "data": self.data,
            "options": self.options,
            "step": self.step,
            "seconds": self.seconds,
            "net": self.objective.net.own_state(),
            "adapters": self.objective.adapters.state_dict(),
            "average": self.ema.net.own_state(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
        }
        with atomic_write([path]) as (temporary,), temporary.open("wb") as file:
            torch.save(checkpoint, file)

    def restore(self, checkpoint: dict[str, Any]) -> None:
        self.step, self.seconds = checkpoint["step"], checkpoint["seconds"]
        self.objective.net.load_state_dict(checkpoint["net"], strict=False)
        self.objective.adapters.load_state_dict(checkpoint["adapters"])
        self.ema.net.load_state_dict(checkpoint["average"], strict=False)
        self.optimizer.load_state_dict(checkpoint["optimizer"])
        for state in self.optimizer.state.values():
            state["step"] = state["step"].cpu()  # On a GPU, reading it would sync each step.
        if self.accelerator.scaler and checkpoint["scaler"]:
            self.accelerator.scaler.load_state_dict(checkpoint["scaler"])


def read_checkpoint(
    path: Path, recipe: Recipe, data: str, device: torch.device
) -> dict[str, Any] | None:
    """Read the checkpoint to resume from, if any. Its recipe and data must match."""
    if not path.exists():
        return None
    try:
        checkpoint = torch.load(path, map_location=device, weights_only=True)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(
            f"{path} is damaged or not ours; delete it or choose a new folder"
        ) from error
    if not (isinstance(checkpoint, dict) and {"format_version", "recipe"} <= checkpoint.keys()):
        raise ValueError(f"{path} was not written by urnet; choose a new folder")
    if checkpoint["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{path} needs a newer urnet_ros")
    old = checkpoint["recipe"] | {"data": checkpoint["data"]}
    new = recipe.model_dump(exclude=_MUTABLE_SETTINGS) | {"data": data}
    if changed := [key for key in new if key in old and _differs(old[key], new[key], key)]:
        raise ValueError(
            f"{path.parent} holds a run that differs in {', '.join(changed)}; choose a new "
            "folder, with `--set init=FILE` to continue from that run's weights"
        )
    return {"options": old["options"]} | checkpoint


def resumed_recipe(checkpoint: dict[str, Any], recipe: Recipe) -> Recipe:
    """The run's own recipe. Settings that are newer than the run stay at their defaults."""
    own = Recipe(**checkpoint["recipe"], **recipe.model_dump(include=_MUTABLE_SETTINGS))
    if own != recipe:
        log.warning("warning: this run goes on without the settings that its release did not have")
    return own


def _differs(old: Any, new: Any, key: str) -> bool:
    if isinstance(old, dict) and isinstance(new, dict) and key != "options":
        return any(old[name] != new[name] for name in old.keys() & new.keys())
    return bool(old != new)
