"""The back ends, and the choice among them."""

import importlib
from importlib.util import find_spec

from urnet_ros.runtime.backends.base import Backend
from urnet_ros.runtime.gpu import has_usable_gpu
from urnet_ros.runtime.model_options import AUTO, ModelOptions
from urnet_ros.runtime.model_source import ModelSource

# Each name's module and class, and the packages that it needs.
BACKENDS: dict[str, tuple[str, str, list[str]]] = {
    "cuda": ("cuda", "CudaBackend", []),
    "openvino": ("openvino", "OpenVinoBackend", ["openvino"]),
    "onnxruntime": ("onnx", "OnnxBackend", ["onnxruntime", "onnx"]),
    "torch": ("eager", "TorchBackend", []),
}


def open_backend(source: ModelSource, options: ModelOptions) -> Backend:
    """Set up the chosen back end, or the fastest one present."""
    device = options.device.lower() or AUTO
    name = _fastest(device) if options.backend == AUTO else options.backend
    module, class_name, _ = BACKENDS[name]
    if missing := " ".join(_missing(name)):
        raise ValueError(f"the {name} back end is not installed; run: pip install {missing}")
    backend = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return backend(source, device, options.precision, options.threads)


def present(device: str = "auto") -> list[str]:
    """The back ends worth comparing on a device, the fastest first."""
    if (fastest := _fastest(device)) == "cuda":
        return ["cuda", "torch"]
    if device not in ("auto", "cpu"):
        return [fastest]
    return [name for name in BACKENDS if name != "cuda" and not _missing(name)]


def _missing(name: str) -> list[str]:
    return [package for package in BACKENDS[name][2] if not find_spec(package)]


def _fastest(device: str) -> str:
    if device.startswith("cuda") or (device == "auto" and has_usable_gpu()):
        return "cuda"
    if device.startswith(("auto", "cpu", "gpu", "npu")) and not _missing("openvino"):
        return "openvino"
    return "torch"
