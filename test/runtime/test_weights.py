import json

import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from urnet_ros.runtime import weights


def rewrite(model, path, change):
    tensors = safetensors.torch.load_file(model)
    with safe_open(model, "pt") as file:
        description = json.loads(file.metadata()["urnet"])
    change(tensors, description)
    safetensors.torch.save_file(tensors, path, {"urnet": json.dumps(description)})
    return path


def test_a_file_describes_itself_and_survives_a_round_trip(model, tmp_path):
    net, info = weights.load(model)
    weights.save(tmp_path / "my model.safetensors", net, info)
    again, same = weights.load(tmp_path / "my model.safetensors")
    assert same == info and not again.training
    torch.testing.assert_close(again.state_dict(), net.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, about: about.update(format_version=99), "needs a newer urnet_ros"),
        (lambda _, about: about.pop("classes"), "damaged"),
        (lambda _, about: about.update(architecture="urnet-s"), "not those of urnet-s"),
        (lambda tensors, _: tensors["decoder.classifier.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_refuses_a_file_that_does_not_add_up(model, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        weights.load(rewrite(model, tmp_path / "bad.safetensors", change))


@pytest.mark.parametrize("kept", [0, 100, 1_000_000])
def test_refuses_a_file_that_is_cut_short(model, tmp_path, kept):
    path = tmp_path / "short.safetensors"
    path.write_bytes(model.read_bytes()[:kept])
    with pytest.raises(ValueError, match="short.safetensors is damaged"):
        weights.load(path)


def test_names_a_model_that_is_not_there():
    with pytest.raises(ValueError, match="no model 'urnet-xxl'"):
        weights.load("urnet-xxl")


def test_does_not_write_what_overflows_float16(model, tmp_path):
    net, info = weights.load(model)
    net.decoder.classifier.bias.data.fill_(1e6)
    with pytest.raises(ValueError, match="not finite in float16"):
        weights.save(tmp_path / "large.safetensors", net, info)
    assert not any(tmp_path.iterdir())
