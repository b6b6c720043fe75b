"""The back ends, and the choice among them."""

import importlib
from importlib.util import find_spec

import torch

from urnet_ros.runtime.backends.base import Backend
from urnet_ros.runtime.graph import Source

# Each name's module and class, and the package that it needs.
BACKENDS = {
    "cuda": ("cuda", "CudaBackend", "torch"),
    "torch": ("eager", "TorchBackend", "torch"),
}


def open_backend(name: str, source: Source, device: str, precision: str, threads: int) -> Backend:
    """Set up the back end of that name; "auto" is the fastest one present."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and device != "cpu" else "torch"
    if name not in BACKENDS:
        raise ValueError(f"unknown back end {name!r}; expected one of {['auto', *BACKENDS]}")
    module, class_name, package = BACKENDS[name]
    if not find_spec(package):
        raise ValueError(f"the {name} back end is not installed; run: pip install {package}")
    backend = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return backend(source, device, precision, threads)
