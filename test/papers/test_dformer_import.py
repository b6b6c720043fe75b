"""Checkpoints in the authors' format, of a DFormerv2-B with one block in each stage."""

import argparse
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from urnet_ros import Segmenter
from urnet_ros.cli.main import build_app
from urnet_ros.nets import ARCHITECTURES
from urnet_ros.nets.dformerv2.dformer_encoder import BASE, DFormerV2Encoder
from urnet_ros.papers.dformer_import import import_checkpoint
from urnet_ros.runtime import weights

pytestmark = pytest.mark.skipif(torch.__version__ < "2.5.0a0", reason="needs torch 2.5")

# What the authors' model and preprocessing gave for `checkpoint()` and `frame()`, with our starting
# bases in its Ham: the first four classes at the pixels (10, 20) and (50, 70).
THEIR_LOGITS = [[-0.1958, 0.3012, -1.6549, -1.2053], [-0.2055, 0.2565, -1.6294, -1.243]]


@pytest.fixture(autouse=True)
def _few_blocks(monkeypatch):
    make = partial(DFormerV2Encoder, BASE._replace(blocks=(1, 1, 1, 1)))
    monkeypatch.setitem(ARCHITECTURES, "dformerv2-b", (make, "ham"))


def layer(name, *shape, bias=True):
    return {f"{name}.weight": shape} | ({f"{name}.bias": shape[:1]} if bias else {})


def norm(name, width):
    return {f"{name}.{x}": (width,) for x in ("weight", "bias", "running_mean", "running_var")}


def block(width, heads, ratio, scaled):
    shapes = {"Geo.weight": (2, 1, 1, 1), "Geo.decay": (heads,)}
    shapes |= {f"gamma_{number}": (1, 1, 1, width) for number in (1, 2) if scaled}
    for name in ("q", "k", "v", "out"):
        shapes |= layer(f"Attention.{name}_proj", width, width)
    shapes |= layer("layer_norm1", width) | layer("layer_norm2", width)
    shapes |= layer("ffn.fc1", ratio * width, width) | layer("ffn.fc2", width, ratio * width)
    shapes |= layer("ffn.dwconv.dwconv", ratio * width, 1, 3, 3)
    shapes |= layer("Attention.lepe.dwconv", width, 1, 5, 5)
    return shapes | layer("cnn_pos_encode.dwconv", width, 1, 3, 3)


def encoder():
    shapes = {}
    for n, (inputs, width) in enumerate([(3, 40), (40, 40), (40, 80), (80, 80)]):
        shapes |= layer(f"patch_embed.proj.{3 * n}", width, inputs, 3, 3)
        shapes |= norm(f"patch_embed.proj.{3 * n + 1}", width)
    for n, settings in enumerate([(80, 5, 4, 0), (160, 5, 4, 0), (320, 10, 3, 1), (512, 16, 3, 1)]):
        shapes |= {f"layers.{n}.blocks.0.{key}": x for key, x in block(*settings).items()}
    for n, (inputs, width) in enumerate([(80, 160), (160, 320), (320, 512)]):
        shapes |= layer(f"layers.{n}.downsample.reduction", width, inputs, 3, 3)
        shapes |= norm(f"layers.{n}.downsample.norm", width) | layer(f"extra_norms.{n}", width)
    return shapes


def decoder(classes, width):
    shapes = layer("hamburger.ham_in.conv", 512, 512, 1, 1) | layer(
        "conv_seg", classes, width, 1, 1
    )
    for name, shape in {"squeeze": (512, 992), "hamburger.ham_out": (512, 512)}.items():
        shapes |= layer(f"{name}.conv", *shape, 1, 1, bias=False) | norm(f"{name}.bn", 512)
    return shapes | layer("align.conv", width, 512, 1, 1, bias=False) | norm("align.bn", width)


def filled(name, shape):
    x = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if name.endswith("decay"):
        x = (x - 1) / 4
    elif name.endswith("Geo.weight"):
        x = np.reshape([0.3, 9], shape)
    elif len(shape) == 1 and name.endswith(("weight", "running_var")):
        x = (1 + x / 2) * (0.01 if "align" in name else 1)  # small enough for epsilon to matter
    elif len(shape) > 1 and "gamma" not in name:
        x = (4 if "_proj" in name else 2) * x / np.sqrt(x[0].size)
    return torch.from_numpy(x).float()


def checkpoint(classes=40, width=512):
    shapes = {f"backbone.{key}": x for key, x in encoder().items()}
    shapes |= {f"decode_head.{key}": x for key, x in decoder(classes, width).items()}
    return {name: filled(name, shape) for name, shape in shapes.items()}


def frame():
    random = np.random.RandomState(0)
    rgb, grey = random.randint(0, 256, (2, 8, 12, 3)).astype(np.uint8).repeat(8, 1).repeat(8, 2)
    grey[0, :2] = [[0], [255]]  # the whole range, as in the authors' stretched depth
    return rgb, grey[..., 0]


@pytest.fixture
def imported(tmp_path):
    def imported(content, **options):
        torch.save(content, tmp_path / "theirs.pth")
        import_checkpoint(tmp_path / "theirs.pth", tmp_path / "ours", **options)
        return tmp_path / "ours"

    return imported


def test_a_camera_frame_gives_the_authors_logits(tmp_path):
    torch.save({"model": checkpoint(), "epoch": 500}, tmp_path / "theirs.pth")
    arguments = ["import-dformer", str(tmp_path / "theirs.pth"), "-o", str(tmp_path / "ours")]
    assert "dformerv2-b with 40 classes" in CliRunner().invoke(build_app(), arguments).output
    segmenter = Segmenter(tmp_path / "ours", backend="torch", device="cpu", input_size=(64, 96))
    rgb, grey = frame()
    logits = segmenter.logits(rgb, 700 + 20 * grey.astype(np.uint16))
    assert np.allclose(logits[:4, [10, 50], [20, 70]].T, THEIR_LOGITS, atol=0.003)
    assert segmenter.classes[:2] == ["wall", "floor"]


def test_sun_rgbd_checkpoints_are_rgb_and_wider(imported):
    tensors = {f"module.{key}": x for key, x in checkpoint(37, 1024).items()}
    net, info = weights.load(imported({"state_dict": tensors}))
    assert (info.normalisation.channels, info.input_size) == ("rgb", (530, 730))
    assert net.decoder.classifier.weight.shape[:2] == (37, 1024)


def test_other_classes_must_be_named(imported, tmp_path):
    with pytest.raises(ValueError, match="has 2 classes; name them with --classes"):
        imported(checkpoint(2))
    (tmp_path / "classes.txt").write_text("road\ncar")
    path = imported(checkpoint(2), classes=tmp_path / "classes.txt", channels="rgb")
    info = weights.read_info(path)
    assert (info.label_set.names, info.normalisation.channels) == (("road", "car"), "rgb")


def test_a_pretrained_encoder_is_kept_but_labels_nothing(imported):
    tensors = {key: filled(key, x) for key, x in encoder().items() if "extra_norms" not in key}
    tensors["head.weight"] = torch.zeros(1000, 512)
    path = imported({"state_dict": tensors, "args": argparse.Namespace(lr=1e-3)})
    first = weights.load(path)[0].encoder.stages[0].entry[0].conv.weight
    assert torch.allclose(first, tensors["patch_embed.proj.0.weight"], atol=1e-3)
    with pytest.raises(ValueError, match="has no decoder"):
        Segmenter(path, backend="torch")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: {"model": Path("no tensor")}, "holds objects other than weights"),
        (lambda: [1, 2], "not a complete DFormerv2 checkpoint"),
        (lambda: {"backbone.stages.0.0.attn.q.weight": torch.ones(1)}, "not a DFormerv2 S, B or L"),
        (
            lambda: {k: x for k, x in checkpoint().items() if "ham_in" not in k},
            "lower.* is missing",
        ),
        (lambda: {k: x for k, x in checkpoint().items() if "conv_seg" not in k}, "or differs"),
    ],
)
def test_other_files_are_refused(imported, content, message):
    with pytest.raises(ValueError, match=f"theirs.pth.*{message}"):
        imported(content())


@pytest.mark.parametrize("content", [b"", b"<html>Quota exceeded</html>", b"PK\3\4 cut short"])
def test_a_failed_download_is_refused(tmp_path, content):
    (tmp_path / "theirs.pth").write_bytes(content)
    with pytest.raises(ValueError, match="theirs.pth is damaged"):
        import_checkpoint(tmp_path / "theirs.pth", tmp_path / "ours")
