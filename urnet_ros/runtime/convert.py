"""Traces the graph, for one input shape, to ONNX or OpenVINO."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from urnet_ros.runtime.graph import INPUTS, OUTPUTS, FrameGraph, Shape

ONNX_OPSET = 17  # the newest that TensorRT 8, on JetPack 5 and 6, reads


def to_openvino(graph: FrameGraph, shape: Shape) -> Any:
    """An `openvino.Model`."""
    from urnet_ros.runtime.openvino_import import openvino

    with _tracing(shape) as example:
        traced = torch.jit.trace(graph, example, check_trace=False)
        shapes = [list(x.shape) for x in example]
        model = openvino.convert_model(traced, example_input=example, input=shapes)
    for port, name in zip([*model.inputs, *model.outputs], INPUTS + OUTPUTS, strict=True):
        port.get_tensor().set_names({name})
    return model


def to_onnx(graph: FrameGraph, shape: Shape) -> bytes:
    """The content of an ONNX file."""
    file: Any = io.BytesIO()
    with _tracing(shape) as example:
        # The tracing exporter: several times quicker than the newer one, and in every torch.
        torch.onnx.utils.export(
            graph, example, file, input_names=INPUTS, output_names=OUTPUTS, opset_version=ONNX_OPSET
        )
    return file.getvalue()


@contextmanager
def _tracing(shape: Shape) -> Iterator[tuple[Tensor, Tensor]]:
    """Yields example inputs. Tracers warn that sizes become constants, which is what we want."""
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield torch.zeros(*shape, 3, dtype=torch.uint8), torch.ones(shape)
