"""OpenVINO: the fastest engine on a CPU."""

import os
import platform
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np

from urnet_ros.runtime import weights
from urnet_ros.runtime.backends.base import Backend, Frames, Program
from urnet_ros.runtime.compile_cache import cached
from urnet_ros.runtime.int8_ranges import Ranges, load_ranges
from urnet_ros.runtime.model_source import INPUTS, OUTPUTS, ModelSource, Shape
from urnet_ros.runtime.openvino_import import openvino

# Each floating-point precision's type, and the capability of a device that has it.
_FLOATS = {"float32": ("f32", "FP32"), "bfloat16": ("bf16", "BF16"), "float16": ("f16", "FP16")}


class OpenVinoProgram(Program):
    """Each frame of a batch is a request of its own, so they run side by side."""

    def __init__(self, shape: Shape, compiled: Any) -> None:
        self._requests = [compiled.create_infer_request() for _ in range(shape[0])]
        self.rgb, self.depth = map(self._buffers, INPUTS)

    def run(self) -> None:
        if len(self._requests) == 1:
            self._requests[0].infer(share_outputs=True)
            return
        for request in self._requests:
            request.start_async()
        for request in self._requests:
            request.wait()

    def scores(self) -> Sequence[Frames]:
        return list(map(self._buffers, OUTPUTS))

    def _buffers(self, name: str) -> list[np.ndarray]:
        return [request.get_tensor(name).data[0] for request in self._requests]


class OpenVinoBackend(Backend):
    name = "openvino"

    def __init__(self, source: ModelSource, device: str, precision: str, threads: int) -> None:
        super().__init__(source, device, precision, threads)
        self._is_urnet = weights.read_info(source.path).architecture.startswith("urnet")
        self._cores = threads or os.cpu_count() or 1
        # URNet's layers are too small to fill several cores. A larger model would only take memory.
        if self._is_urnet and self.device == "cpu" and self._cores > 1:
            self.batch_size = 4 if self._cores < 8 else 8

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

    def is_emulated(self, precision: str) -> bool:
        is_half = precision in ("bfloat16", "float16")
        return self.device == "cpu" and is_half and _FLOATS[precision][0] != self._native

    def compile(self, shape: Shape) -> Program:
        quantised = self.precision == "int8"
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": self._native if quantised else _FLOATS[self.precision][0],
        }
        if self.device == "cpu":  # Pinned threads would fight a robot's other work for a core.
            config |= {"INFERENCE_NUM_THREADS": str(self.threads), "ENABLE_CPU_PINNING": "NO"}
            if self._is_urnet:
                config["SNIPPETS_MODE"] = (
                    "DISABLE"  # Plain element-wise kernels are 4% faster here.
                )
        ranges, one_frame = self._ranges if quantised else None, (1, *shape[1:])

        def make() -> bytes:
            from urnet_ros.runtime.convert import to_openvino
            from urnet_ros.runtime.int8 import quantise

            model = to_openvino(quantise(self.source.graph(), ranges or {}), one_frame)
            compiled = self._core.compile_model(model, self.device.upper(), config)
            return compiled.export_model().getvalue()

        hardware = [self._property(x) for x in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        versions = (openvino.__version__, version("torch"))
        key = (self.source.key, one_frame, config, ranges, hardware, versions)
        streams = min(shape[0], self._cores) if self.device == "cpu" else 1
        loading = config | {"NUM_STREAMS": str(streams)} if streams > 1 else config
        load = partial(self._core.import_model, device_name=self.device.upper(), config=loading)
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
