"""Weights files: float16 safetensors that describe themselves."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.nets import Network, build
from urnet_ros.runtime.normalise import Normalisation
from urnet_ros.utils.resources import resource

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_KEY = "urnet"


@dataclass(frozen=True)
class ModelInfo:
    """All that is needed to rebuild and feed a network; `options` go to `build`."""

    architecture: str
    input_size: tuple[int, int]
    label_set: LabelSet
    normalisation: Normalisation = Normalisation()
    options: dict[str, Any] = field(default_factory=dict)

    def build(self) -> Network:
        """The described network, with random weights."""
        return build(self.architecture, len(self.label_set.names), **self.options)


def shipped() -> dict[str, Path]:
    """The models that come with the package, by name."""
    return {path.stem: path for path in sorted(resource("models").glob(f"*{SUFFIX}"))}


def locate(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    path = shipped().get(str(model).lower(), Path(model).expanduser())
    if not path.is_file():
        raise ValueError(f"no model {str(model)!r}; expected a file or one of {list(shipped())}")
    return path


def save(path: Path, net: Network, info: ModelInfo) -> None:
    """Write an unfused network. The file appears whole or not at all."""
    tensors = {
        key: (x.half() if x.is_floating_point() else x).cpu().contiguous()
        for key, x in net.own_state().items()
    }
    if broken := [key for key, x in tensors.items() if not x.isfinite().all()]:
        raise ValueError(f"{path} not written: {broken[0]} is not finite in float16")
    description = {
        "format_version": FORMAT_VERSION,
        "architecture": info.architecture,
        "options": info.options,
        "input_size": info.input_size,
        "normalisation": asdict(info.normalisation),
        "classes": info.label_set.names,
        "colors": info.label_set.colors,
    }
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(safetensors.torch.save(tensors, {_KEY: json.dumps(description)}))
    partial.replace(path)


def read_info(model: str | Path) -> ModelInfo:
    """Read a weights file's description, without its tensors."""
    path = locate(model)
    try:
        with safe_open(path, "pt") as file:
            found = json.loads((file.metadata() or {})[_KEY])
        if found["format_version"] > FORMAT_VERSION:
            raise ValueError(f"format {found['format_version']} needs a newer urnet_ros")
        rule: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in found["normalisation"].items()
        }
        return ModelInfo(
            found["architecture"],
            tuple(found["input_size"]),
            LabelSet(tuple(found["classes"]), tuple(map(tuple, found["colors"]))),
            Normalisation(**rule),
            found["options"],
        )
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or not a urnet_ros weights file: {error}") from error


def load(model: str | Path) -> tuple[Network, ModelInfo]:
    """Load an unfused float32 network, in evaluation mode."""
    path = locate(model)
    info = read_info(path)
    net = info.build()
    tensors = safetensors.torch.load_file(path)
    shapes = {key: x.shape for key, x in net.own_state().items()}
    if shapes != {key: x.shape for key, x in tensors.items()}:
        raise ValueError(f"{path} is damaged: its tensors are not those of {info.architecture}")
    if not all(x.isfinite().all() for x in tensors.values()):
        raise ValueError(f"{path} is damaged: it holds values that are not finite")
    net.load_state_dict(tensors, strict=False)
    return net.eval(), info
