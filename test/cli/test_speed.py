"""`urnet bench`, `calibrate` and `export`, with a real network."""

import json
import platform
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from urnet_ros import Segmenter
from urnet_ros.cli.main import build_app
from urnet_ros.data.images import write_image
from urnet_ros.evaluation import int8_calibration
from urnet_ros.runtime.backends.eager import TorchBackend
from urnet_ros.runtime.letterbox import letterboxed

needs_int8 = pytest.mark.skipif(
    not find_spec("openvino") or platform.machine() != "x86_64", reason="needs OpenVINO on x86"
)
QUICK = ["--backend", "torch", "--device", "cpu", "--runs", 2, "--input-size", 64, 96]


def urnet(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, make_frame, reference):
    """Frames with the model's own labels."""
    root = tmp_path_factory.mktemp("my set")
    for seed in range(12):
        rgb, depth = make_frame(seed=seed)
        images = {"rgb": rgb, "depth": depth, "labels": reference(rgb, depth).labels}
        for folder, image in images.items():
            (root / folder).mkdir(exist_ok=True)
            write_image(root / folder / f"{seed}.png", image)
    (root / "classes.txt").write_text("\n".join(reference.classes))
    return root


def test_bench_puts_stages_and_scores_beside_the_baseline(model, dataset, tmp_path):
    path = tmp_path / "bench.json"
    output = urnet("bench", model, *QUICK, "--frames", dataset, "--data", dataset, "--json", path)
    report = json.loads(path.read_text())
    eager, fused = report["rows"]
    assert (eager["backend"], fused["backend"], fused["miou"]) == ("unfused eager", "torch", 100)
    assert list(fused["stages"]) == [
        "call",
        "prepare",
        "network",
        "finish",
        "decode",
        "stream",
        "overlay",
    ]
    assert fused["speedup"] == eager["stages"]["call"][0] / fused["stages"]["call"][0]
    assert list(report["rates"][str(model)]) == ["bare calls", "stream"]
    assert report["hardware"]["cpu"] in output and f"{fused['speedup']:.1f}x" in output


def test_bench_says_when_weights_are_random(dataset):
    output = urnet("bench", "URNet-S", *QUICK, "--no-baseline", "--frames", dataset)
    assert "urnet-s (random weights)" in output and "eager" not in output


def test_bench_refuses_a_precision_that_nothing_offers(model, dataset):
    with pytest.raises(ValueError, match="'float16' is not offered"):
        urnet("bench", model, *QUICK, "--precision", "float16", "--frames", dataset)


@needs_int8
def test_bench_skips_an_emulated_precision_unless_it_is_named(model, dataset, monkeypatch):
    monkeypatch.setattr(TorchBackend, "is_emulated", lambda _, precision: precision != "float32")
    arguments = ["bench", model, *QUICK, "--no-baseline", "--frames", dataset, "--precision"]
    assert "bfloat16" in urnet(*arguments, "bfloat16")
    output = urnet(*arguments, "all")
    assert "float32" in output and "bfloat16" not in output


def test_calibration_makes_int8_the_default_only_if_labels_hold(
    model, dataset, reference, make_frame, assert_agrees, tmp_path, monkeypatch
):
    model = Path(shutil.copy(model, tmp_path))
    monkeypatch.setattr(int8_calibration, "MIN_AGREEMENT", 1.0)
    with pytest.raises(ValueError, match="No calibration was written"):
        urnet("calibrate", model, dataset)
    assert list(tmp_path.iterdir()) == [model]

    monkeypatch.setattr(int8_calibration, "MIN_AGREEMENT", 0.8)  # Random weights are fragile.
    assert "urnet-t.int8.json" in urnet("calibrate", model, dataset)
    with pytest.raises(FileExistsError, match="int8.json exists; pass --overwrite"):
        urnet("calibrate", model, dataset)
    segmenter = Segmenter(model, device="cpu")
    assert segmenter.precision == "int8"
    assert_agrees(segmenter, reference, make_frame(seed=99), 0.15)


@pytest.mark.skipif(not (find_spec("onnxruntime") and find_spec("openvino")), reason="needs both")
def test_exported_files_run_by_themselves(model, reference, make_frame, tmp_path):
    from urnet_ros.runtime.backends.onnx import onnxruntime
    from urnet_ros.runtime.openvino_import import openvino

    urnet("export", "--model", model, "-o", tmp_path)
    frame = make_frame()
    rgb, depth = letterboxed(*frame, reference.info.normalisation, reference.input_size)
    inputs = {"rgb": rgb, "depth": depth}
    session = onnxruntime.InferenceSession(str(tmp_path / "urnet-t.onnx"))
    exact = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.compile_model(tmp_path / "urnet-t.xml", "CPU", exact)
    expected = reference.logits(*frame).mean((1, 2))
    for logits in (session.run(["logits"], inputs)[0], compiled(inputs)["logits"]):
        np.testing.assert_allclose(logits.mean((0, 1, 2)), expected, atol=0.01)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == reference.classes
    with pytest.raises(FileExistsError, match="--overwrite"):
        urnet("export", "--model", model, "-o", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--format", "pdf"], "unknown format 'pdf'"), (["--precision", "int8"], "urnet calibrate")],
)
def test_a_refused_export_leaves_nothing(model, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        urnet("export", "--model", model, "-o", tmp_path / "out", *arguments)
    assert not any(tmp_path.iterdir())
