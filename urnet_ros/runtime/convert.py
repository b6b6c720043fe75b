"""Traces the graph, for one input shape, to ONNX or OpenVINO."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from urnet_ros.runtime.graph import FrameGraph
from urnet_ros.runtime.model_source import INPUTS, OUTPUTS, Shape

ONNX_OPSET = 17  # the newest that TensorRT 8, on JetPack 5 and 6, reads


def to_openvino(graph: FrameGraph, shape: Shape) -> Any:
    """An `openvino.Model` with named inputs and outputs."""
    model = trace_to_openvino(graph, _example(shape))
    for port, name in zip([*model.inputs, *model.outputs], INPUTS + OUTPUTS, strict=True):
        port.get_tensor().set_names({name})
    return model


def trace_to_openvino(module: nn.Module, example: tuple[Tensor, ...]) -> Any:
    """An `openvino.Model` of any module, for the example's shapes."""
    from urnet_ros.runtime.openvino_import import openvino

    with _tracing():
        traced = torch.jit.trace(module, example, check_trace=False)
        shapes = [list(x.shape) for x in example]
        return openvino.convert_model(traced, example_input=example, input=shapes)


def to_onnx(graph: FrameGraph, shape: Shape) -> bytes:
    """The content of an ONNX file."""
    file: Any = io.BytesIO()
    example = _example(shape)
    with _tracing():
        # The tracing exporter: several times quicker than the newer one, and in every torch.
        torch.onnx.utils.export(
            graph, example, file, input_names=INPUTS, output_names=OUTPUTS, opset_version=ONNX_OPSET
        )
    return file.getvalue()


def _example(shape: Shape) -> tuple[Tensor, Tensor]:
    return torch.zeros(*shape, 3, dtype=torch.uint8), torch.ones(shape)


@contextmanager
def _tracing() -> Iterator[None]:
    """Tracers warn that sizes become constants, which is what we want."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
