import json
import shutil
from pathlib import Path

import pytest

from urnet_ros.runtime import int8, weights
from urnet_ros.runtime.graph import ModelSource


@pytest.fixture
def source(model, tmp_path):
    source = ModelSource(Path(shutil.copy(model, tmp_path)))
    int8.save_ranges(source, {"layer": (-1.0, 2.0)})
    return source


def test_reads_ranges_as_an_editor_saves_them(source):
    path = int8.ranges_path(source)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert int8.load_ranges(source) == {"layer": (-1.0, 2.0)}


def test_ignores_the_ranges_of_other_weights(source, make_model, caplog):
    shutil.copy(make_model(seed=1), source.path)
    assert int8.load_ranges(ModelSource(source.path)) is None
    assert "made for other weights" in caplog.text


@pytest.mark.parametrize("text", ["", "[]", '{"ranges": 1}', '{"ranges": {"a": [NaN, 1]}}'])
def test_ignores_a_damaged_file(source, text, caplog):
    int8.ranges_path(source).write_text(text)
    assert int8.load_ranges(source) is None
    assert "urnet calibrate" in caplog.text


def test_the_shipped_calibration_is_that_of_the_shipped_weights():
    source = ModelSource(weights.locate("urnet-t"))
    ranges = int8.load_ranges(source)
    assert ranges, "run: urnet calibrate urnet-t DATASET"
    layers = int8.quantise(source.graph(), ranges).modules()
    assert sum(isinstance(layer, int8.QuantisedLayer) for layer in layers) == len(ranges)
