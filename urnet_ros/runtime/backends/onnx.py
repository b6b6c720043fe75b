"""ONNX Runtime: TensorRT or CUDA where its build has them, and any CPU."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from urnet_ros.runtime import compile_cache
from urnet_ros.runtime.backends.base import Backend, Program
from urnet_ros.runtime.convert import to_onnx
from urnet_ros.runtime.gpu import has_usable_gpu
from urnet_ros.runtime.model_source import INPUTS, OUTPUTS, Shape

# Official builds send usage events unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

TENSORRT, CUDA, CPU = (f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "CPU"))

logger = logging.getLogger(__name__)


class OnnxProgram(Program):
    def __init__(self, shape: Shape, session: onnxruntime.InferenceSession) -> None:
        super().__init__(shape)
        self._session = session

    def run(self) -> None:
        inputs = dict(zip(INPUTS, (self.rgb, self.depth), strict=True))
        self._outputs = self._session.run(OUTPUTS, inputs)

    def scores(self) -> Sequence[np.ndarray]:
        return self._outputs


class OnnxBackend(Backend):
    name = "onnxruntime"

    def choose_device(self, device: str) -> str:
        available = onnxruntime.get_available_providers()
        if device == "auto":
            if CUDA not in available and has_usable_gpu():
                logger.warning(
                    "warning: ONNX Runtime uses the CPU. For the GPU, uninstall onnxruntime, which "
                    "hides onnxruntime-gpu, and install that."
                )
            return "cuda" if CUDA in available else "cpu"
        if device != "cpu" and not (CUDA in available and re.fullmatch(r"cuda(:\d+)?", device)):
            raise ValueError(
                f"ONNX Runtime cannot use device {device!r} with its providers {available};"
                " expected 'cpu', or 'cuda' with the package onnxruntime-gpu"
            )
        return device

    def precisions(self) -> list[str]:
        if self.device != "cpu" and TENSORRT in onnxruntime.get_available_providers():
            return ["float16", "float32"]
        return ["float32"]

    def compile(self, shape: Shape) -> Program:
        key = (self.name, self.source.key, shape, torch.__version__)
        model = compile_cache.cached(key, lambda: to_onnx(self.source.graph(), shape))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        # Its idle threads would busy-wait between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = self._providers(model)
        session = onnxruntime.InferenceSession(model, options, providers)
        requested, active = providers[0][0], session.get_providers()[0]
        if active != requested:  # It falls back by itself, even to the CPU.
            raise ValueError(
                f"ONNX Runtime could not start {requested}; install its libraries, or choose"
                " precision float32 (CUDA without TensorRT) or device cpu"
            )
        logger.info("ONNX Runtime uses %s", active)
        return OnnxProgram(shape, session)

    def _providers(self, model: bytes) -> list[tuple[str, dict[str, Any]]]:
        if self.device == "cpu":
            return [(CPU, {})]
        gpu = {"device_id": int(self.device.partition(":")[2] or 0)}
        if self.precision == "float32":
            return [(CUDA, gpu)]
        # TensorRT's own key leaves the weights out, so each model gets a folder.
        engines = compile_cache.folder() / "tensorrt" / hashlib.sha256(model).hexdigest()[:32]
        engines.mkdir(parents=True, exist_ok=True)
        tensorrt = {
            "trt_fp16_enable": True,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(engines),
        }
        return [(TENSORRT, gpu | tensorrt), (CUDA, gpu)]
