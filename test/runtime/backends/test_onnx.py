import os
from importlib.util import find_spec

import pytest

from urnet_ros import Segmenter

pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs ONNX Runtime")


def test_agrees_with_torch_and_sends_no_telemetry(model, reference, make_frame, assert_agrees):
    segmenter = Segmenter(model, backend="onnxruntime", device="cpu", threads=1)
    assert_agrees(segmenter, reference, make_frame(100, 200), 1e-4)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_refuses_a_device_without_a_provider(model):
    with pytest.raises(ValueError, match="'npu'.*CPUExecutionProvider"):
        Segmenter(model, backend="onnxruntime", device="npu")
