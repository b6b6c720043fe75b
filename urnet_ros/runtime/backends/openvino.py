"""OpenVINO: the fastest engine on a CPU."""

import platform
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np

from urnet_ros.runtime import weights
from urnet_ros.runtime.backends.base import Backend, Program
from urnet_ros.runtime.compile_cache import cached
from urnet_ros.runtime.int8_ranges import Ranges, load_ranges
from urnet_ros.runtime.model_source import INPUTS, OUTPUTS, Shape
from urnet_ros.runtime.openvino_import import openvino

# Each floating-point precision's type, and the capability of a device that has it.
_FLOATS = {"float32": ("f32", "FP32"), "bfloat16": ("bf16", "BF16"), "float16": ("f16", "FP16")}


class OpenVinoProgram(Program):
    def __init__(self, shape: Shape, compiled: Any) -> None:
        super().__init__(shape)
        self._request = compiled.create_infer_request()
        self.rgb, self.depth = (self._request.get_tensor(name).data for name in INPUTS)

    def run(self) -> None:
        self._request.infer(share_outputs=True)

    def scores(self) -> Sequence[np.ndarray]:
        return [self._request.get_tensor(name).data for name in OUTPUTS]


class OpenVinoBackend(Backend):
    name = "openvino"

    @cached_property
    def _core(self) -> Any:
        return openvino.Core()

    def choose_device(self, device: str) -> str:
        if device in ("auto", "cpu"):  # Listing the others loads their drivers.
            return "cpu"
        present = [name.lower() for name in self._core.available_devices]
        if device not in present:
            raise ValueError(f"OpenVINO has no device {device!r}; expected one of {present}")
        return device

    def precisions(self) -> list[str]:
        capabilities = self._property("OPTIMIZATION_CAPABILITIES")
        floats = [name for name, (_, capability) in _FLOATS.items() if capability in capabilities]
        floats.sort(key=lambda name: _FLOATS[name][0] != self._native)
        on_x86 = self.device == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
        return ["int8", *floats] if on_x86 and self._ranges else floats

    def compile(self, shape: Shape) -> Program:
        quantised = self.precision == "int8"
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": self._native if quantised else _FLOATS[self.precision][0],
        }
        if self.device == "cpu":  # Pinned threads would fight a robot's other work for a core.
            config |= {"INFERENCE_NUM_THREADS": str(self.threads), "ENABLE_CPU_PINNING": "NO"}
            if weights.read_info(self.source.path).architecture.startswith("urnet"):
                config["SNIPPETS_MODE"] = (
                    "DISABLE"  # Plain element-wise kernels are 4% faster here.
                )
        ranges = self._ranges if quantised else None

        def make() -> bytes:
            from urnet_ros.runtime.convert import to_openvino
            from urnet_ros.runtime.int8 import quantise

            model = to_openvino(quantise(self.source.graph(), ranges or {}), shape)
            compiled = self._core.compile_model(model, self.device.upper(), config)
            return compiled.export_model().getvalue()

        hardware = [self._property(x) for x in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        versions = (openvino.__version__, version("torch"))
        key = (self.source.key, shape, config, ranges, hardware, versions)
        load = partial(self._core.import_model, device_name=self.device.upper(), config=config)
        blob = cached(key, make)
        try:
            return OpenVinoProgram(shape, load(blob))
        except RuntimeError:  # Virtual processors of one name may differ in their instructions.
            return OpenVinoProgram(shape, load(cached(key, make, renew=True)))

    @cached_property
    def _ranges(self) -> Ranges | None:
        return load_ranges(self.source)

    @cached_property
    def _native(self) -> str:
        """OpenVINO's own choice: bfloat16 only where the processor has instructions for it."""
        native = self._property("INFERENCE_PRECISION_HINT").get_type_name()
        return native if native in ("bf16", "f16") else "f32"

    def _property(self, name: str) -> Any:
        return self._core.get_property(self.device.upper(), name)
