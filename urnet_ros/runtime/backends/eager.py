"""Eager torch: runs wherever torch does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from urnet_ros.runtime.backends.base import Backend, Program
from urnet_ros.runtime.gpu import has_usable_gpu
from urnet_ros.runtime.graph import FrameGraph
from urnet_ros.runtime.model_source import Shape


def cpu_has_bfloat16() -> bool:
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # from torch 2.5 on


class TorchProgram(Program):
    def __init__(self, shape: Shape, graph: FrameGraph, device: str) -> None:
        super().__init__(shape)
        self._graph = graph
        self._device = device

    @torch.inference_mode()
    def run(self) -> None:
        inputs = (torch.from_numpy(x).to(self._device) for x in (self.rgb, self.depth))
        self._outputs = self._graph(*inputs)

    def scores(self) -> Sequence[np.ndarray]:
        return [x.cpu().numpy() for x in self._outputs]


class TorchBackend(Backend):
    name = "torch"

    def choose_device(self, device: str) -> str:
        if device == "auto":
            device = "cuda" if has_usable_gpu() else "cpu"
        try:  # This runs a kernel: torch also sees GPUs that its build has no code for.
            torch.ones(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise ValueError(
                f"torch cannot use device {device!r} ({reason}); expected 'cpu', or a GPU"
                " that this build of torch supports, such as 'cuda:0'"
            ) from error
        return device

    def precisions(self) -> list[str]:
        if self.device == "cpu":
            return ["float32", "bfloat16"]
        return ["float16", "float32", "bfloat16"]

    def is_emulated(self, precision: str) -> bool:
        return self.device == "cpu" and precision == "bfloat16" and not cpu_has_bfloat16()

    @cached_property
    def graph(self) -> FrameGraph:
        return self.source.graph().cast(getattr(torch, self.precision)).to(self.device)

    def compile(self, shape: Shape) -> Program:
        if self.threads:
            torch.set_num_threads(self.threads)
        return TorchProgram(shape, self.graph, self.device)
