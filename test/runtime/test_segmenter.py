import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from urnet_ros import Segmenter
from urnet_ros.nets.layers import resize
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import STRETCHED
from urnet_ros.runtime.model_options import ModelOptions
from urnet_ros.runtime.normalise import Normalise


def on_torch(model, **options):
    return Segmenter(model, **{"backend": "torch", "device": "cpu", **options})


def test_gives_the_unfused_networks_labels_and_confidence(model, reference, make_frame):
    rgb, depth = make_frame(*reference.input_size)
    net, info = weights.load(model)
    color, metres = torch.tensor(rgb).permute(2, 0, 1)[None], torch.tensor(depth / 1000)[None, None]
    with torch.no_grad():
        logits = net(*Normalise(info.normalisation)(color.float(), metres.float()))
    logits = resize(logits, rgb.shape[:2])[0]
    result = reference(rgb, depth)
    np.testing.assert_allclose(reference.logits(rgb, depth), logits, atol=1e-3)
    assert (result.labels == logits.argmax(0).numpy()).mean() > 0.99
    assert np.abs(result.confidence - 255 * logits.softmax(0).amax(0).numpy()).mean() < 3


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (333, 2), (201, 97), (720, 1280)])
def test_any_frame_comes_back_at_its_own_size(reference, make_frame, size):
    result = reference(*make_frame(*size))
    for image in (result.labels, result.confidence):
        assert (image.shape, image.dtype, image.flags.c_contiguous) == (size, np.uint8, True)
    assert result.labels.max() < len(reference.classes)


@pytest.mark.parametrize("kind", ["f4", "f8", ">f4", ">u2"])
@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf])
def test_depth_units_and_holes_come_from_the_type(reference, make_frame, kind, hole):
    rgb, depth = make_frame()
    other = depth if "u" in kind else np.where(depth > 0, depth / 1000, hole)
    expected = reference.logits(rgb, depth)
    np.testing.assert_allclose(reference.logits(rgb, other.astype(kind)), expected, atol=1e-3)


def test_no_depth_is_all_holes(reference, make_frame):
    rgb, depth = make_frame()
    blind = reference.logits(rgb)
    np.testing.assert_array_equal(blind, reference.logits(rgb, np.zeros_like(depth)))
    assert np.isfinite(blind).all()
    assert not np.allclose(blind, reference.logits(rgb, depth), atol=1e-2)


def test_takes_views_and_read_only_arrays(reference, make_frame):
    rgb, depth = (x[::-1, ::2] for x in make_frame())
    expected = reference(rgb.copy(), depth.copy()).labels
    rgb.flags.writeable = depth.flags.writeable = False
    np.testing.assert_array_equal(reference(rgb, depth[..., None]).labels, expected)


def test_a_stretched_model_ignores_scale_and_offset(make_model, make_frame):
    segmenter = on_torch(make_model(rule=STRETCHED))
    rgb, depth = make_frame(60, 200)
    metres = depth / 1000 + 1
    expected = segmenter.logits(rgb, metres)
    np.testing.assert_allclose(segmenter.logits(rgb, 3 * metres + 2), expected, atol=1e-3)
    assert np.isfinite(segmenter.logits(rgb)).all()


def test_a_label_set_sums_probabilities(model, reference, make_frame, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("classes: [{name: rest, rest: true}, {name: room, from: [wall, floor]}]")
    segmenter = on_torch(model, label_set=path)
    frame = make_frame(*reference.input_size)
    room = torch.tensor(reference.logits(*frame)).softmax(0)[:2].sum(0).numpy()
    assert (segmenter.classes, segmenter.targets) == (["rest", "room"], (1, 1, 0, 0, 0))
    assert np.abs(np.exp(segmenter.logits(*frame)[1]) - room).mean() < 0.01
    assert (segmenter(*frame).labels == (room > 0.5)).mean() > 0.98


def test_the_threshold_unlabels_unsure_pixels_and_can_change(model, make_frame):
    segmenter, frame = on_torch(model), make_frame()
    plain = segmenter(*frame)
    middle = int(np.median(plain.confidence))
    segmenter.threshold = (middle - 0.5) / 255
    expected = np.where(plain.confidence < middle, 255, plain.labels)
    assert 255 in expected and 255 not in plain.labels
    np.testing.assert_array_equal(segmenter(*frame).labels, expected)


def test_batches_and_threads_give_each_frame_its_own_result(reference, make_frame):
    frames = [make_frame(100 + i, 150, i) for i in range(3)]
    expected = [reference(*frame).labels.copy() for frame in frames]
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda frame: reference(*frame), frames))
    for results in (threaded, reference.batch(*zip(*frames, strict=True))):
        for result, labels in zip(results, expected, strict=True):
            np.testing.assert_array_equal(result.labels, labels)


def test_logits_at_another_input_size(model, reference, make_frame):
    larger = on_torch(model, input_size=(96, 128))
    frame = make_frame()
    np.testing.assert_allclose(
        reference.logits(*frame, (96, 128)), larger.logits(*frame), atol=1e-5
    )


def test_logs_its_choice(model, caplog):
    with caplog.at_level(logging.INFO, "urnet_ros"):
        on_torch(model)
    assert "urnet-t at 96x64 on torch (cpu, float32)" in caplog.text


RGB, DEPTH = np.zeros((4, 6, 3), np.uint8), np.zeros((4, 6), np.uint16)


@pytest.mark.parametrize(
    ("rgb", "depth", "message"),
    [
        (None, DEPTH, "colour is of type NoneType"),
        (RGB[..., 0], DEPTH, r"colour is uint8 of shape \(4, 6\)"),
        (RGB.astype(float), DEPTH, "colour is float64"),
        (RGB[:0], DEPTH[:0], "6x0"),
        (np.broadcast_to(RGB[0, 0], (9000, 9000, 3)), None, "9000x9000"),
        (RGB, DEPTH.astype(np.uint8), "depth is uint8.*uint16 millimetres"),
        (RGB, DEPTH.astype(np.int32), "depth is int32"),
        (RGB, RGB.astype(np.uint16), r"shape \(4, 6, 3\)"),
        (RGB, DEPTH[:, :5], "colour is 6x4, depth 5x4"),
    ],
)
def test_refuses_unusable_frames(reference, rgb, depth, message):
    with pytest.raises(ValueError, match=message):
        reference(rgb, depth)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "tpu"}, "backend is 'tpu'; expected one of auto, cuda"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"device": "toaster"}, "toaster"),
        ({"precision": "int8"}, "urnet calibrate"),
        ({"threads": -1}, "threads is -1"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"input_size": (8, 8)}, "from 32 to 2048"),
        ({"input_size": 480}, r"expected \[height, width\]"),
    ],
)
def test_refuses_unusable_options(model, options, message):
    with pytest.raises(ValueError, match=message):
        on_torch(model, **options)


def test_a_missing_back_end_is_an_error_only_if_asked_for(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert Segmenter(model).backend == "torch"
    with pytest.raises(ValueError, match="pip install openvino"):
        Segmenter(model, backend="openvino")
    with pytest.raises(ValueError, match="needs a GPU"):
        Segmenter(model, backend="cuda")


def test_importing_the_package_does_not_load_torch():
    code = "import sys, urnet_ros; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_weights_that_give_no_numbers_fail_at_warm_up(model, tmp_path):
    net, info = weights.load(model)
    next(x for x in net.modules() if isinstance(x, torch.nn.BatchNorm2d)).running_var[:] = -1
    weights.save(tmp_path / "nan.safetensors", net, info)
    with pytest.raises(ValueError, match="nan.safetensors.* not finite"):
        Segmenter(tmp_path / "nan.safetensors", backend="torch", device="cpu")


def test_a_shared_segmenter_is_one_for_each_file_and_options(model, make_model, tmp_path):
    path = shutil.copy(model, tmp_path)
    first, same, other = (
        Segmenter.shared(ModelOptions(path, backend="torch", threads=count))
        for count in (0, 0, torch.get_num_threads())
    )
    assert first is same and first is not other
    shutil.copy(make_model(seed=1), path)
    assert Segmenter.shared(first.options) is not first
