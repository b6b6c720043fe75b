"""Weights files: float16 safetensors that describe themselves. Only their tensors need torch."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import NonNegativeInt
from safetensors import SafetensorError, safe_open

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime.model_info import ModelInfo, Normalisation
from urnet_ros.utils.atomic import atomic_write
from urnet_ros.utils.resources import resource
from urnet_ros.utils.schema import Schema, validate

if TYPE_CHECKING:
    from urnet_ros.nets import Network

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_KEY = "urnet"


class _Description(Schema, extra="ignore"):
    """The JSON in a file's metadata."""

    format_version: int
    architecture: str
    options: dict[str, Any]
    input_size: tuple[int, int]
    normalisation: Normalisation
    classes: tuple[str, ...]
    colors: tuple[tuple[int, ...], ...]
    input_step: NonNegativeInt = 0
    guides: dict[str, str] = {}
    sources: dict[str, str] = {}


def shipped() -> dict[str, Path]:
    """The models that come with the package, by name."""
    return {path.stem: path for path in sorted(resource("models").glob(f"*{SUFFIX}"))}


def locate(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    path = shipped().get(str(model).lower(), Path(model).expanduser())
    if not path.is_file():
        raise ValueError(f"no model {str(model)!r}; expected a file or one of {list(shipped())}")
    return path


def save(path: Path, net: "Network", info: ModelInfo) -> None:
    """Write an unfused network. The file appears whole or not at all."""
    import safetensors.torch

    tensors = {
        key: (x.half() if x.is_floating_point() else x).cpu().contiguous()
        for key, x in net.own_state().items()
    }
    if broken := [key for key, x in tensors.items() if not x.isfinite().all()]:
        raise ValueError(f"{path} not written: {broken[0]} is not finite in float16")
    fields = vars(info) | {"classes": info.label_set.names, "colors": info.label_set.colors}
    description = validate(_Description, fields | {"format_version": FORMAT_VERSION})
    with atomic_write([path]) as (temporary,):
        temporary.write_bytes(
            safetensors.torch.save(tensors, {_KEY: description.model_dump_json()})
        )


def save_random(folder: Path, info: ModelInfo) -> Path:
    """Write a network with random weights, for timing. It is the same file each time."""
    import torch

    path = folder / f"{info.architecture}{SUFFIX}"
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        save(path, info.build(), info)
    return path


def read_info(model: str | Path) -> ModelInfo:
    """Read a weights file's description, without its tensors."""
    path = locate(model)
    try:
        with safe_open(path, "numpy") as file:
            content = json.loads((file.metadata() or {})[_KEY])
        if content["format_version"] > FORMAT_VERSION:
            raise ValueError(f"format {content['format_version']} needs a newer urnet_ros")
        found = validate(_Description, content)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or not a urnet_ros weights file: {error}") from error
    fields = {name: x for name, x in found if name not in ("format_version", "classes", "colors")}
    return ModelInfo(label_set=LabelSet(found.classes, found.colors), **fields)


def load(model: str | Path) -> tuple["Network", ModelInfo]:
    """Load an unfused float32 network, in evaluation mode."""
    import safetensors.torch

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
