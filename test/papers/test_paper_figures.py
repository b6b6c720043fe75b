import numpy as np
import pytest
from click.testing import CliRunner

from urnet_ros.cli.main import build_app
from urnet_ros.data.images import read_color, write_image
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.papers.paper_figures import gate_maps, prior_maps
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import STRETCHED, ModelInfo

RGB = np.random.default_rng(0).integers(0, 256, (64, 128, 3), np.uint8)
DEPTH = np.tile(np.repeat(np.uint16([1000, 3000]), 64), (64, 1))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    paths = {name: tmp_path_factory.mktemp(name) / "m" for name in ("urnet-t", "dformerv2-s")}
    for name, path in paths.items():
        info = ModelInfo(name, (96, 128), LabelSet.from_names("ab"), STRETCHED)
        weights.save(path, info.build(), info)
    return paths


def test_the_prior_is_that_of_the_chosen_pixel(models):
    maps = prior_maps(RGB, DEPTH, (100, 5), models["dformerv2-s"])
    apart, steps, short_range, long_range = maps.panels.values()
    assert np.argwhere(steps == 0).tolist() == [[1, 6]]  # below one row of padding
    assert apart[1].tolist() == pytest.approx([1 / 0.28] * 4 + [0] * 4)
    assert np.allclose(short_range, 0.75 ** (steps + apart), atol=1e-3)
    assert (long_range >= short_range).all()


def test_there_are_two_gates_for_each_stage(models):
    gates = list(gate_maps(RGB, DEPTH, models["urnet-t"]).panels.values())
    assert [gate.shape for gate in gates[::2]] == [(24, 32), (12, 16), (6, 8), (3, 4)]
    assert len(gates) == 8 and all(((gate > 0) & (gate < 1)).all() for gate in gates)


def test_what_cannot_be_drawn_is_refused(models):
    with pytest.raises(ValueError, match="outside the 128x64 image"):
        prior_maps(RGB, DEPTH, (5, 100), None)
    with pytest.raises(ValueError, match="no geometry prior"):
        prior_maps(RGB, DEPTH, (5, 5), models["urnet-t"])
    with pytest.raises(ValueError, match="no LGA gates"):
        gate_maps(RGB, DEPTH, models["dformerv2-s"])


@pytest.mark.parametrize(
    ("command", "name"), [("draw-gates", "urnet-t"), ("draw-prior --pixel 9 9", "dformerv2-s")]
)
def test_the_commands_write_a_picture(models, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "c.png", RGB)
    write_image(tmp_path / "d.png", DEPTH)
    arguments = [*command.split(), "c.png", "d.png", "--model", str(models[name]), "-o"]
    assert CliRunner().invoke(build_app(), [*arguments, "new/p.png"]).exit_code == 0
    assert read_color(tmp_path / "new/p.png").std() > 30
    assert CliRunner().invoke(build_app(), [*arguments, "c.png"]).exit_code == 1
    assert np.array_equal(read_color(tmp_path / "c.png"), RGB)
