import shutil

import pytest
import torch
from transformers import Dinov2Model

from urnet_ros.backbones import BACKBONES, FOLDER_VARIABLE, backbone_file
from urnet_ros.nets.vision_transformer import VisionTransformer

SMALL = BACKBONES["dinov2-s"]


def test_tokens_are_those_of_the_transformers_library():
    pixels = torch.randn(2, 3, 56, 84, generator=torch.Generator().manual_seed(0))
    theirs = Dinov2Model.from_pretrained(SMALL.repository, revision=SMALL.revision)
    with torch.no_grad():
        states = theirs(pixels, output_hidden_states=True).hidden_states
        expected = torch.cat([theirs.layernorm(states[i][:, 1:]) for i in SMALL.layers], 2)
    found = VisionTransformer(SMALL)(pixels).flatten(2).mT
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_a_cached_backbone_needs_no_download(monkeypatch):
    path = backbone_file(SMALL)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert backbone_file(SMALL) == path


def test_a_folder_of_the_users_takes_the_place_of_the_hub(tmp_path, monkeypatch):
    cached, own = backbone_file(SMALL), tmp_path / "dinov2-small" / "model.safetensors"
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(FileNotFoundError, match="there is no .*dinov2-small/model.safetensors"):
        backbone_file(SMALL)
    own.parent.mkdir()
    shutil.copy(cached, own)
    assert backbone_file(SMALL) == own
