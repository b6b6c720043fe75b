"""Weights files: float16 safetensors that describe themselves. Only their tensors need torch."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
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

FORMAT_VERSION = 2  # A file without attachments is still written as format 1.
SUFFIX = ".safetensors"
GUIDE, INT8 = "guide", "int8"  # the kinds of attachment
ATTACHED_GUIDE = "attached"  # in place of a guide's name
_KEY = "urnet"
_ATTACHMENT = "attachment."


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


def save(
    path: Path, net: "Network", info: ModelInfo, attachments: Mapping[str, bytes] | None = None
) -> None:
    """Write an unfused network. The file appears whole or not at all."""
    import safetensors.torch
    import torch

    tensors = {
        key: (x.half() if x.is_floating_point() else x).cpu().contiguous()
        for key, x in net.own_state().items()
    }
    if broken := [key for key, x in tensors.items() if not x.isfinite().all()]:
        raise ValueError(f"{path} not written: {broken[0]} is not finite in float16")
    fields = vars(info) | {"classes": info.label_set.names, "colors": info.label_set.colors}
    version = FORMAT_VERSION if attachments else 1
    description = validate(_Description, fields | {"format_version": version})
    for name, content in (attachments or {}).items():
        tensors[_ATTACHMENT + name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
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


def read_attachments(path: Path, *names: str) -> dict[str, bytes]:
    """Those of the named attachments that a weights file has."""
    with safe_open(path, "numpy") as file:
        keys = {name: _ATTACHMENT + name for name in names}
        present = set(file.keys())
        return {
            name: file.get_tensor(key).tobytes() for name, key in keys.items() if key in present
        }


def guide_of(model: str | Path, hardware: str) -> str:
    """The name or file of a model's guide on "cpu" or "gpu"; empty if it has none."""
    path = locate(model)
    if (name := read_info(path).guides.get(hardware, "")) != ATTACHED_GUIDE:
        return name
    if not (content := read_attachments(path, GUIDE).get(GUIDE)):
        raise ValueError(f"{path} is damaged: its guide is missing")
    return str(Path(_unpacked(content, path.stem).name, f"{path.stem}-guide{SUFFIX}"))


@cache
def _unpacked(guide: bytes, stem: str) -> TemporaryDirectory:
    """Back ends open models by their path. The folder lasts as long as the process."""
    folder = TemporaryDirectory(prefix="urnet-")
    Path(folder.name, f"{stem}-guide{SUFFIX}").write_bytes(guide)
    return folder


def load(model: str | Path) -> tuple["Network", ModelInfo]:
    """Load an unfused float32 network, in evaluation mode."""
    import safetensors.torch

    path = locate(model)
    info = read_info(path)
    net = info.build()
    stored = safetensors.torch.load_file(path)
    tensors = {key: x for key, x in stored.items() if not key.startswith(_ATTACHMENT)}
    shapes = {key: x.shape for key, x in net.own_state().items()}
    if shapes != {key: x.shape for key, x in tensors.items()}:
        raise ValueError(f"{path} is damaged: its tensors are not those of {info.architecture}")
    if not all(x.isfinite().all() for x in tensors.values()):
        raise ValueError(f"{path} is damaged: it holds values that are not finite")
    net.load_state_dict(tensors, strict=False)
    return net.eval(), info
