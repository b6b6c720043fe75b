"""Format 1 of a weights file, spelt out, so that no change of code can lock stored files out."""

import hashlib
import json

import pytest
import safetensors.torch

from urnet_ros.nets import build
from urnet_ros.runtime import weights

DESCRIPTION = {
    "format_version": 1,
    "architecture": "urnet-t",
    "options": {},
    "input_size": [64, 96],
    "normalisation": {
        "mean": [0.4, 0.5, 0.6],
        "std": [0.1, 0.2, 0.3],
        "channels": "bgr",
        "depth": "metric",
        "depth_mean": 0.9,
        "depth_std": 0.6,
    },
    "classes": ["floor", "other"],
    "colors": [[0, 255, 0], [9, 9, 9]],
}


def test_a_description_of_format_1_is_read_whole(tmp_path):
    path = tmp_path / "stored.safetensors"
    tensors = build("urnet-t", 2).own_state()
    safetensors.torch.save_file(tensors, path, {"urnet": json.dumps(DESCRIPTION)})
    _, info = weights.load(path)
    assert (info.input_size, info.label_set.colors) == ((64, 96), ((0, 255, 0), (9, 9, 9)))
    assert (info.normalisation.channels, info.normalisation.std) == ("bgr", (0.1, 0.2, 0.3))


@pytest.mark.parametrize(
    ("name", "digest"), [("urnet-t", "c1ae47f04ec0"), ("dformerv2-s", "69354068401c")]
)
def test_tensors_keep_their_names_and_shapes(name, digest):
    """If this fails, stored files no longer load: raise the format version and migrate them."""
    layout = sorted((key, list(x.shape)) for key, x in build(name, 40).own_state().items())
    assert hashlib.sha256(json.dumps(layout).encode()).hexdigest()[:12] == digest
