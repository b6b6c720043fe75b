"""The back ends, and the choice among them."""

import importlib
from importlib.util import find_spec

import torch

from urnet_ros.runtime.backends.base import Backend
from urnet_ros.runtime.graph import Source

# Each name's module and class, and the package that it needs.
BACKENDS = {
    "cuda": ("cuda", "CudaBackend", "torch"),
    "openvino": ("openvino", "OpenVinoBackend", "openvino"),
    "onnxruntime": ("onnx", "OnnxBackend", "onnxruntime"),
    "torch": ("eager", "TorchBackend", "torch"),
}


def open_backend(name: str, source: Source, device: str, precision: str, threads: int) -> Backend:
    """Set up the back end of that name; "auto" is the fastest one present."""
    if name == "auto":
        name = _fastest(device)
    if name not in BACKENDS:
        raise ValueError(f"unknown back end {name!r}; expected one of {['auto', *BACKENDS]}")
    module, class_name, package = BACKENDS[name]
    if not find_spec(package):
        raise ValueError(f"the {name} back end is not installed; run: pip install {package}")
    backend = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return backend(source, device, precision, threads)


def _fastest(device: str) -> str:
    if device.startswith("cuda") or (device == "auto" and torch.cuda.is_available()):
        return "cuda"
    if device.startswith(("auto", "cpu", "gpu", "npu")) and find_spec("openvino"):
        return "openvino"
    return "torch"
