import json
import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from urnet_ros.runtime import int8, weights
from urnet_ros.runtime.int8_ranges import as_attachment, load_ranges, ranges_path, save_ranges
from urnet_ros.runtime.model_source import ModelSource


@pytest.fixture
def source(model, tmp_path):
    source = ModelSource(Path(shutil.copy(model, tmp_path)))
    save_ranges(source, {"layer": (-1.0, 2.0)})
    return source


def test_reads_ranges_as_an_editor_saves_them(source):
    path = ranges_path(source)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert load_ranges(source) == {"layer": (-1.0, 2.0)}


def test_ignores_the_ranges_of_other_weights(source, make_model, caplog):
    shutil.copy(make_model(seed=1), source.path)
    assert load_ranges(ModelSource(source.path)) is None
    assert "made for other weights" in caplog.text


@pytest.mark.parametrize("text", ["", "[]", '{"ranges": 1}', '{"ranges": {"a": [NaN, 1]}}'])
def test_ignores_a_damaged_file(source, text, caplog):
    ranges_path(source).write_text(text)
    assert load_ranges(source) is None
    assert "urnet calibrate" in caplog.text


def test_the_shipped_calibration_is_that_of_the_shipped_weights():
    source = ModelSource(weights.locate("urnet-t"))
    ranges = load_ranges(source)
    assert ranges, "run: urnet calibrate urnet-t DATASET"
    layers = int8.quantise(source.graph(), ranges).modules()
    assert sum(isinstance(layer, int8.QuantisedLayer) for layer in layers) == len(ranges)


@pytest.mark.parametrize("kind", ["padded", "pointwise", "linear"])
@pytest.mark.parametrize("signed", [False, True])
def test_a_narrow_channel_keeps_its_precision_beside_a_wide_one(kind, signed):
    torch.manual_seed(0)
    widths = torch.logspace(-0.5, 0.5, 16)
    x = (torch.rand(1, 6, 7, 16) - 0.3 * signed) * widths
    side = 3 if kind == "padded" else 1
    layer = nn.Linear(16, 16) if kind == "linear" else nn.Conv2d(16, 16, side, padding=side // 2)
    x = x.flatten(1, 2) if kind == "linear" else x.permute(0, 3, 1, 2)
    layer.requires_grad_(False).weight /= widths.view(-1, *[1] * (layer.weight.ndim - 2))
    low, high = -0.3 * signed * widths, (1 - 0.3 * signed) * widths
    each, shared = (
        (int8.QuantisedLayer(layer, a.tolist(), b.tolist())(x) - layer(x)).std()
        for a, b in ((low, high), (low.min(), high.max()))
    )
    assert each < 0.02 * layer(x).std()
    assert 2 * each < shared < 0.1 * layer(x).std()


def test_attached_ranges_hold_unless_a_file_beside_them_is_for_the_same_weights(source):
    weights.save(source.path, *weights.load(source.path), as_attachment({"layer": (0.0, [3.0])}))
    source = ModelSource(source.path)
    assert load_ranges(source) == {"layer": (0.0, [3.0])}
    save_ranges(source, {"layer": (0.0, 4.0)})
    assert load_ranges(source) == {"layer": (0.0, 4.0)}
