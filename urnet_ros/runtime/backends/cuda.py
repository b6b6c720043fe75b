"""NVIDIA GPUs: the whole graph, captured once and replayed."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from urnet_ros.frames.labels import Segmentation
from urnet_ros.runtime.backends.base import Program
from urnet_ros.runtime.backends.eager import TorchBackend
from urnet_ros.runtime.graph import FrameGraph, Shape
from urnet_ros.runtime.letterbox import Box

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
            graph(*self._inputs)  # Kernels are compiled and chosen now: a capture cannot do that.
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = graph(*self._inputs)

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
    """Also enlarges on the device, so that only labels and confidence come back."""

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
        if self._has_triton:
            return TritonProgram(shape, self.graph, self.stream)
        return CudaProgram(shape, self.graph, self.stream)

    @cached_property
    def _has_triton(self) -> bool:
        """Put the Triton encoder in, if Triton works: it needs a C compiler and a recent GPU."""
        try:
            from urnet_ros.runtime.backends.triton_urnet import TritonEncoder, upsample

            with torch.cuda.device(self.device):
                logits = torch.zeros(1, 1, 2, device=self.device)
                upsample(logits, logits.byte(), Box.centred((1, 1), (1, 1)))
        except Exception as error:  # Triton's failures share no class.
            logger.warning("Triton does not run here (%s); using torch's slower kernels", error)
            return False
        ampere = torch.cuda.get_device_capability(self.device) >= (8, 0)
        net = self.graph.net
        if ampere and self.precision != "float32" and TritonEncoder.fits(net.encoder):
            net.encoder = TritonEncoder(net.encoder)  # type: ignore[assignment]
        return True
