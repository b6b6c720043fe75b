"""Write a model for other programs, and check each file against torch."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from urnet_ros.runtime import int8
from urnet_ros.runtime.convert import to_onnx, to_openvino
from urnet_ros.runtime.graph import FrameGraph
from urnet_ros.runtime.int8_ranges import load_ranges
from urnet_ros.runtime.letterbox import letterboxed
from urnet_ros.runtime.model_source import INPUTS, ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.runtime.self_test import logit_error, synthetic_frame

FORMATS = {"onnx": (".onnx",), "openvino": (".xml", ".bin")}
# The largest error of the logits, relative to their norm. Integers round differently in each
# engine, and that spreads; a wrong graph is far beyond either bound.
TOLERANCE = {"float32": 1e-3, "int8": 0.1}

Inputs = dict[str, np.ndarray]


def file_names(stem: str, formats: Sequence[str]) -> list[str]:
    """What an export writes."""
    if unknown := set(formats) - FORMATS.keys():
        raise ValueError(f"unknown format {min(unknown)!r}; expected one of {list(FORMATS)}")
    return [stem + suffix for name in FORMATS if name in formats for suffix in FORMATS[name]]


def export(
    segmenter: Segmenter, folder: Path, formats: Sequence[str], precision: str = "float32"
) -> dict[str, float]:
    """Write a segmenter's graph into a folder; give each file's relative error against torch."""
    graph = _graph(segmenter.source, formats, precision)
    size, rule = segmenter.input_size, segmenter.info.normalisation
    inputs = dict(zip(INPUTS, letterboxed(*synthetic_frame(size), rule, size), strict=True))
    with torch.no_grad():
        expected = graph(*map(torch.from_numpy, inputs.values()))[0].numpy()
    label_set, stem = segmenter.label_set, segmenter.path.stem
    about = {"classes": json.dumps(label_set.names), "colors": json.dumps(label_set.colors)}
    about["sources"] = json.dumps(segmenter.info.sources)
    errors = {}
    for name in dict.fromkeys(formats):
        path = folder / file_names(stem, [name])[0]
        logits = _WRITERS[name](graph, inputs, about, path)
        errors[path.name] = error = logit_error(logits, expected)
        if not error < TOLERANCE[precision]:
            raise ValueError(f"{path.name} not written: its logits are {error:.1%} off torch's")
    return errors


def _graph(source: ModelSource, formats: Sequence[str], precision: str) -> FrameGraph:
    if precision == "float32":
        return source.graph()
    if precision != "int8" or "onnx" in formats:
        raise ValueError(
            f"cannot export {precision!r}; expected float32, or int8 with the format openvino"
        )
    if not (ranges := load_ranges(source)):
        raise ValueError(f"{source.path} has no int8 calibration; run `urnet calibrate` first")
    return int8.quantise(source.graph(), ranges)


def _write_onnx(graph: FrameGraph, inputs: Inputs, about: dict[str, str], path: Path) -> np.ndarray:
    import onnx

    from urnet_ros.runtime.backends.onnx import CPU, onnxruntime

    model = onnx.load_from_string(to_onnx(graph, inputs["depth"].shape))
    onnx.helper.set_model_props(model, about)
    onnx.save(model, path)
    return onnxruntime.InferenceSession(str(path), providers=[CPU]).run(None, inputs)[0]


def _write_openvino(
    graph: FrameGraph, inputs: Inputs, about: dict[str, str], path: Path
) -> np.ndarray:
    from urnet_ros.runtime.openvino_import import openvino

    model = to_openvino(graph, inputs["depth"].shape)
    for name, value in about.items():
        model.set_rt_info(value, name)
    openvino.save_model(model, path, compress_to_fp16=False)
    return openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)[0]


_WRITERS: dict[str, Callable[..., np.ndarray]] = {"onnx": _write_onnx, "openvino": _write_openvino}
