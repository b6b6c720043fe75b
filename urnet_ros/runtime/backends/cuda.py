"""NVIDIA GPUs: the whole model as one CUDA graph, captured once and replayed."""

import copy
import logging
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime import self_test
from urnet_ros.runtime.backends.base import Program, check_overflow
from urnet_ros.runtime.backends.eager import TorchBackend
from urnet_ros.runtime.graph import FrameGraph
from urnet_ros.runtime.letterbox import Box
from urnet_ros.runtime.model_source import Shape

# The relative logit error allowed against eager torch at the same precision; rounding is far less.
_TOLERANCE = {"float32": 0.01, "float16": 0.02, "bfloat16": 0.1}

logger = logging.getLogger(__name__)


class CudaProgram(Program):
    """Uploads pinned buffers and runs the graph in one launch, on a stream of its own."""

    def __init__(self, shape: Shape, graph: FrameGraph, stream: torch.cuda.Stream) -> None:
        super().__init__(shape)
        self._stream = stream
        self._network = graph  # The captured kernels read its weights.
        self._pinned = [torch.from_numpy(x).pin_memory() for x in (self.rgb, self.depth)]
        self.rgb, self.depth = (x.numpy() for x in self._pinned)
        self._inputs = [x.to(stream.device) for x in self._pinned]
        torch.cuda.synchronize(stream.device)
        with torch.cuda.device(stream.device), torch.cuda.stream(stream), torch.inference_mode():
            graph(*self._inputs)  # Warm up: a capture cannot compile or autotune kernels.
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = graph(*self._inputs)

    @torch.inference_mode()  # The buffers may have been made in that mode.
    def run(self) -> None:
        with torch.cuda.stream(self._stream):
            for on_device, pinned in zip(self._inputs, self._pinned, strict=True):
                on_device.copy_(pinned, non_blocking=True)
            self._graph.replay()

    def wait(self) -> None:
        self._stream.synchronize()

    def scores(self) -> Sequence[np.ndarray]:
        with torch.cuda.stream(self._stream):
            return [x.cpu().numpy() for x in self._outputs]


class TritonProgram(CudaProgram):
    """Also upsamples on the device, so that only labels and confidence come back."""

    def segmentations(self, boxes: Sequence[Box]) -> list[Segmentation]:
        from urnet_ros.runtime.backends.triton_urnet import upsample

        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            frames = zip(*self._outputs, boxes, strict=False)
            pinned = [upsample(*frame).to("cpu", non_blocking=True) for frame in frames]
        self.wait()
        # Copied, so that results that a caller keeps do not use up pinned memory.
        return [Segmentation(*x.numpy().copy()) for x in pinned]


class CudaBackend(TorchBackend):
    name = "cuda"
    batch_size = 8
    _triton_failed = False

    def choose_device(self, device: str) -> str:
        if not torch.cuda.is_available():
            raise ValueError(
                f"the cuda back end needs a GPU, and torch {torch.__version__} sees none;"
                " expected an NVIDIA driver and a CUDA build of torch"
            )
        if not re.fullmatch(r"auto|cuda(:\d+)?", device):
            raise ValueError(f"device is {device!r}; the cuda back end expects 'cuda' or 'cuda:N'")
        return super().choose_device(device)

    @cached_property
    def stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream(self.device)

    def compile(self, shape: Shape) -> Program:
        """The fastest program that matches eager torch's results, on this GPU and shape."""
        try:
            eager = super().compile(shape)
            self_test.run_on_synthetic_frames(eager, self.graph.normalise.rule)
            check_overflow(eager.scores()[1], self.precision)
            if program := self._with_triton(shape, eager):
                return program
            program = CudaProgram(shape, self.graph, self.stream)
            self._verify(program, eager)
            return program
        except (RuntimeError, self_test.MismatchError) as error:
            raise ValueError(
                f"the cuda back end cannot run this model on {self.device} ({error});"
                " choose backend torch, a smaller input size, or device cpu"
            ) from error

    def _with_triton(self, shape: Shape, eager: Program) -> Program | None:
        """Triton needs a C compiler and a recent GPU. Once it has failed, it is not retried."""
        if self._triton_failed:
            return None
        try:
            program = TritonProgram(shape, self._triton_graph, self.stream)
            self_test.check_upsampling(program, self._verify(program, eager))
        except Exception as error:  # Triton's failures have no common base class.
            logger.warning(f"Triton is unavailable ({error}); using torch's slower kernels")
            self._triton_failed = True
            return None
        return program

    def _verify(self, program: Program, eager: Program) -> list[Box]:
        boxes = self_test.run_on_synthetic_frames(program, self.graph.normalise.rule)
        self_test.check_logits(program, eager, _TOLERANCE[self.precision])
        return boxes

    @cached_property
    def _triton_graph(self) -> FrameGraph:
        """A copy with the Triton encoder, if supported; the original stays as the reference."""
        from urnet_ros.runtime.backends.triton_urnet import TritonEncoder

        encoder = self.graph.net.encoder
        ampere = torch.cuda.get_device_capability(self.device) >= (8, 0)
        if not (ampere and self.precision != "float32" and TritonEncoder.supports(encoder)):
            return self.graph
        graph = copy.deepcopy(self.graph)
        graph.net.encoder = TritonEncoder(encoder)  # type: ignore[assignment]
        return graph
