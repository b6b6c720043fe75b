"""Every recipe and ablation of the papers trains and runs, with few and narrow blocks."""

from functools import partial

import numpy as np
import pytest
import torch

from urnet_ros import Segmenter
from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.nets import ARCHITECTURES
from urnet_ros.nets.dformerv2.dformer_encoder import BASE, DFormerV2Encoder
from urnet_ros.nets.urnet.urnet_encoder import URNetEncoder
from urnet_ros.runtime import weights
from urnet_ros.runtime.export import export
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.training.loop import train
from urnet_ros.training.recipe import load_recipe
from urnet_ros.utils.resources import resource

RECIPES = sorted(path.stem for path in (resource("recipes") / "papers").glob("*.yaml"))
ABLATIONS = {
    "urnet-nyuv2": [
        *(f"mixer={mixer}" for mixer in ("attention", "xcit", "conv")),
        *("fusion=add", "fusion=concat", "decoder=mlp", "decoder=ham"),
    ],
    "dformerv2-s-nyuv2": [
        *(f"priors={priors}" for priors in ("none", "depth", "spatial")),
        *("decompose=false", "priors=spatial decompose=false"),
        *(f"join={join}" for join in ("add", "hadamard", "conv")),
        *("decay=[0.25,0.25]", "decay=[0.5,1]", "decoder=mlp", "decoder=pmd"),
    ],
}
SHORT = ["steps=2", "batch_size=2", "input_size=[40,56]", "precision=float32"]


@pytest.fixture(autouse=True)
def _small_networks(monkeypatch):
    widths, blocks = (8, 16, 16, 32), (1, 1, 1, 1)
    size = BASE._replace(widths=widths, blocks=blocks, heads=(2, 2, 2, 2))
    for name, (_, decoder) in list(ARCHITECTURES.items()):
        is_urnet = name.startswith("urnet")
        make = (
            partial(URNetEncoder, widths, blocks) if is_urnet else partial(DFormerV2Encoder, size)
        )
        monkeypatch.setitem(ARCHITECTURES, name, (make, decoder))


def squares(task, depth_gain=1):
    """A bright square, nearer than its background."""

    def read(name):
        mask = np.zeros((48, 64), np.uint8)
        mask[8:30, 10 * int(name) :][:, :24] = 1
        rgb = np.random.default_rng(int(name)).integers(0, 99, (48, 64, 3), np.uint8)
        depth = 0.5 - np.float32(0.3 * depth_gain) * mask
        labels = int(name) % 2 if task == "classification" else mask
        return Sample(name, rgb + 150 * mask[..., None], depth, labels)

    return Dataset(LabelSet.from_names(["far", "near"]), "0123", read, task == "semantic", task)


def run(name, folder, dataset, *settings):
    recipe = load_recipe(f"papers/{name}", [*SHORT, "optimizer.learning_rate=0.01", *settings])
    return train(recipe, folder, dataset)


@pytest.mark.parametrize(
    ("name", "ablation"),
    [(name, "") for name in RECIPES] + [(n, x) for n, each in ABLATIONS.items() for x in each],
)
def test_it_trains_and_runs(name, ablation, tmp_path):
    tasks = {"imagenet": "classification", "saliency": "saliency"}
    dataset = squares(tasks.get(name.split("-")[1], "semantic"))
    model = run(name, tmp_path, dataset, *(f"options.{x}" for x in ablation.split()))

    net, info = weights.load(model)
    assert all(setting.split("=")[0] in info.options for setting in ablation.split())
    rgb, depth = torch.randn(2, 3, 40, 56), torch.randn(2, 1, 40, 56)
    net.train()(rgb, depth).square().sum().backward()
    # Several processes cannot train a network with parameters that it does not use.
    assert [key for key, x in net.named_parameters() if x.grad is None] == []

    sample, segmenter = dataset[0], Segmenter(model, backend="torch", device="cpu")
    logits = segmenter.logits(sample.rgb, sample.depth)
    assert logits.shape == (2, 48, 64) and np.isfinite(logits).all()
    assert np.array_equal(logits, segmenter.logits(sample.rgb, sample.depth))
    uses_depth = not np.array_equal(logits, segmenter.logits(sample.rgb, sample.depth[::-1]))
    if name.startswith("urnet") or "priors" in ablation:
        assert uses_depth == ("none" not in ablation and "spatial" not in ablation)


def test_fine_tuning_starts_from_pretraining(tmp_path):
    first = run("urnet-imagenet", tmp_path / "a", squares("classification"))
    settings = f"init={first}", "optimizer.learning_rate=1.0e-9", "seed=1"
    second = run("urnet-nyuv2", tmp_path / "b", squares("semantic"), *settings)
    (before, _), (after, info) = weights.load(first), weights.load(second)
    for old, new in zip(before.encoder.parameters(), after.encoder.parameters(), strict=True):
        assert torch.allclose(old, new, atol=1e-6)
    assert info.normalisation.depth == "stretched"


def test_rgb_pretraining_sees_no_depth(tmp_path):
    models = [
        run("urnet-imagenet-rgb", tmp_path / str(gain), squares("classification", gain))
        for gain in (1, -1)
    ]
    assert models[0].read_bytes() == models[1].read_bytes()


def test_saliency_is_learnt(tmp_path):
    dataset = squares("saliency")
    model = run("urnet-saliency", tmp_path, dataset, "steps=100", "batch_size=4")
    labels = Segmenter(model, backend="torch")(dataset[1].rgb, dataset[1].depth).labels
    assert np.mean(labels == dataset[1].labels) > 0.95


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dformerv2-b", {}),
        ("dformerv2-s", {"decompose": False, "join": "conv", "decoder": "mlp"}),
        ("urnet-t", {"mixer": "attention", "fusion": "add"}),
        ("urnet-t", {"mixer": "xcit", "fusion": "concat", "decoder": "ham"}),
    ],
)
def test_it_exports(name, options, tmp_path):
    pytest.importorskip("onnxruntime")
    torch.manual_seed(0)
    info = ModelInfo(name, (40, 56), LabelSet.from_names("ab"), options=options)
    weights.save(tmp_path / "model", info.build(), info)
    segmenter = Segmenter(tmp_path / "model", backend="torch")
    errors = export(segmenter, tmp_path, ["onnx", "openvino"])
    assert len(errors) == 2 and max(errors.values()) < 1e-4
