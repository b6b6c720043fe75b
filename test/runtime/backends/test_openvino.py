import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from urnet_ros import Segmenter
from urnet_ros.runtime import compile_cache
from urnet_ros.runtime.model_source import ModelSource

pytestmark = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")


@pytest.fixture(scope="module")
def segmenter(model):
    return Segmenter(model, device="cpu", threads=1)


def test_is_the_default_on_a_cpu_and_agrees(segmenter, reference, make_frame, assert_agrees):
    assert segmenter.backend == "openvino"
    assert_agrees(segmenter, reference, make_frame(100, 200), 0.05)


def test_float32_is_exact(model, reference, make_frame, assert_agrees):
    segmenter = Segmenter(model, backend="openvino", precision="float32", threads=1)
    assert_agrees(segmenter, reference, make_frame(), 1e-4)


def test_results_outlive_the_next_frame(segmenter, make_frame):
    first = segmenter(*make_frame(*segmenter.input_size))
    kept = first.labels.copy(), first.confidence.copy()
    assert (segmenter(*make_frame(*segmenter.input_size, seed=1)).labels != kept[0]).any()
    np.testing.assert_array_equal((first.labels, first.confidence), kept)


def test_a_second_start_builds_no_network(segmenter, model, make_frame, monkeypatch):
    monkeypatch.delattr(ModelSource, "graph")
    again = Segmenter(model, device="cpu", threads=1)
    np.testing.assert_array_equal(again.logits(*make_frame()), segmenter.logits(*make_frame()))


def test_compiles_again_if_openvino_rejects_the_cache(segmenter, model, make_frame, monkeypatch):
    monkeypatch.setattr(compile_cache, "_read", lambda _: b"made for another processor" * 100)
    again = Segmenter(model, device="cpu", threads=1)
    np.testing.assert_array_equal(again.logits(*make_frame()), segmenter.logits(*make_frame()))


def test_sends_no_telemetry(segmenter):
    assert sys.modules["openvino_telemetry"] is None
    assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")


def test_refuses_a_device_that_is_not_there(model):
    with pytest.raises(ValueError, match="no device 'cuda'.*'cpu'"):
        Segmenter(model, backend="openvino", device="cuda")


def test_runs_under_onednns_limit_on_the_instruction_set(model):
    code = f"import urnet_ros; print(urnet_ros.Segmenter({str(model)!r}, device='cpu').precision)"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    precision = subprocess.check_output([sys.executable, "-c", code], env=limited, text=True)
    assert precision.strip() != "bfloat16"


def test_frames_side_by_side_each_get_their_own_labels(model, make_frame):
    segmenter = Segmenter(model, backend="openvino", precision="float32", threads=2)
    frames = [make_frame(*segmenter.input_size, seed=seed) for seed in range(7)]
    assert segmenter.batch_size == 4
    for frame, result in zip(frames, segmenter.batch(*zip(*frames, strict=True)), strict=True):
        assert (result.labels == segmenter(*frame).labels).mean() > 0.999
