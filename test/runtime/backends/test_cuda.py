import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from urnet_ros import Segmenter

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.fixture(scope="module")
def segmenter(model):
    return Segmenter(model)


def test_is_the_default_in_half_precision(segmenter):
    assert (segmenter.backend, segmenter.precision) == ("cuda", "float16")


@pytest.mark.parametrize("size", [(120, 180), (480, 848), (201, 97)])
def test_agrees_with_torch_on_the_cpu(segmenter, reference, make_frame, assert_agrees, size):
    assert_agrees(segmenter, reference, make_frame(*size), 0.02)


def test_agrees_at_an_input_size_that_fills_no_tile(model, make_frame, assert_agrees):
    reference = Segmenter(model, backend="torch", device="cpu", input_size=(250, 330))
    assert_agrees(Segmenter(model, input_size=(250, 330)), reference, make_frame(), 0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"architecture": "urnet-b"},
        {"fusion": "add"},
        {"decoder": "refined"},
        {"decoder": "ham"},
        {"architecture": "dformerv2-s"},
    ],
    ids=str,
)
def test_runs_other_networks(make_model, make_frame, assert_agrees, options):
    model = make_model(**options)
    reference = Segmenter(model, backend="torch", device="cpu")
    assert_agrees(Segmenter(model), reference, make_frame(), 0.05)


def test_float32_is_closer(model, reference, make_frame, assert_agrees):
    assert_agrees(Segmenter(model, precision="float32"), reference, make_frame(), 0.01)


def test_triton_passes_the_checks_at_start(model, make_frame, caplog):
    pytest.importorskip("triton")
    Segmenter(model).batch(*zip(*[make_frame()] * 8, strict=True))
    assert "Triton is unavailable" not in caplog.text


def test_runs_without_triton(model, reference, make_frame, assert_agrees, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "urnet_ros.runtime.backends.triton_urnet", None)
    assert_agrees(Segmenter(model), reference, make_frame(), 0.02)
    assert "Triton is unavailable" in caplog.text


def test_a_batch_gives_each_frame_its_own_result(segmenter, make_frame):
    frames = [make_frame(100 + i, 150, i) for i in range(11)]
    for frame, result in zip(frames, segmenter.batch(*zip(*frames, strict=True)), strict=True):
        assert (result.labels == segmenter(*frame).labels).mean() > 0.99


def test_results_repeat_exactly_and_outlive_later_calls(segmenter, make_frame):
    frames = [make_frame(seed=i) for i in range(4)]
    expected = [segmenter(*frame).labels.copy() for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda frame: segmenter(*frame), frames * 10))
    np.testing.assert_array_equal([result.labels for result in results], expected * 10)


def test_refuses_a_gpu_that_is_not_there(model):
    with pytest.raises(ValueError, match="cuda:99"):
        Segmenter(model, device="cuda:99")
