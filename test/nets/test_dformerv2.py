import pytest
import torch
from torch.nn import functional as F

from urnet_ros.nets import build, fuse
from urnet_ros.nets.dformerv2 import geometry_attention
from urnet_ros.nets.dformerv2.dformer_encoder import BASE, DFormerV2Encoder
from urnet_ros.nets.dformerv2.geometry_attention import Geometry, GeometryAttention, GeometryPrior

RATES = (0.5, 0.9)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("size", "millions"), [("s", 26.7), ("b", 53.9), ("l", 95.5)])
def test_parameters_are_the_papers(size, millions):
    with torch.device("meta"):
        net = build(f"dformerv2-{size}", 40)
    assert sum(x.numel() for x in net.parameters()) / 1e6 == pytest.approx(millions, rel=0.001)


@pytest.mark.parametrize(
    ("priors", "join", "distance"),
    [
        ("depth", "memory", 0.5),
        ("spatial", "memory", 3),
        ("both", "add", 3.5),
        ("both", "hadamard", 1.5),
        ("both", "memory", 2 * 3 + 4 * 0.5),
        ("both", "conv", 2 * 3 + 4 * 0.5),
    ],
)
def test_the_prior_is_the_rate_to_the_power_of_the_distance(priors, join, distance):
    prior = GeometryPrior(RATES, priors, join)
    for memory in prior.parameters():
        memory.data *= torch.tensor([[2.0], [4.0]])
    decay = prior(torch.tensor([[1.0, 1.5]]), torch.tensor([[[0.0, 2], [1, 0]]]), slice(None)).exp()
    expected = [[[1, rate**distance], [rate**distance, 1]] for rate in RATES]
    assert torch.allclose(decay[0], torch.tensor(expected))


def test_decay_rates():
    assert geometry_attention.published_rates(4, 4) == [0.75, 0.875, 0.9375, 0.96875]
    assert geometry_attention.linear_rates(2, 0.5, 1) == [0.5, 0.75]
    assert geometry_attention.linear_rates(2, 0.25, 0.25) == [0.25, 0.25]


def attention_by_definition(layer, x, depth, masks):
    """Equations 1 to 7 over all pairs of tokens, with complex numbers for the rotation."""
    height, width = depth.shape
    index = torch.arange(height * width)
    position = torch.stack([index // width, index % width], 1).float()
    distance = torch.cdist(position, position, p=1) + (depth.view(-1, 1) - depth.view(-1)).abs()
    rotation = torch.exp(1j * index[:, None, None] * torch.tensor([1, 1e-4]))
    query, key = (
        torch.complex(*part(x).view(-1, 2, 4).chunk(2, -1)) * rotation
        for part in (layer.query, layer.key)
    )
    similarity = torch.einsum("ihc,jhc->hij", query, key.conj()).real / 2
    weight = similarity.exp() * torch.tensor(RATES).view(2, 1, 1) ** distance
    mixed = layer.value(x).view(-1, 2, 4)
    for mask in masks(position[:, None] == position):
        mixed = torch.einsum("hij,jhc->ihc", F.normalize(weight * mask, p=1, dim=2), mixed)
    image = layer.value(x).T.reshape(8, height, width)
    local = F.conv2d(image, layer.local.weight, layer.local.bias, padding=2, groups=8)
    return layer.project(mixed.flatten(1) + local.flatten(1).T)


@pytest.mark.parametrize("by_axis", [True, False])
def test_attention_follows_the_equations(by_axis, monkeypatch):
    monkeypatch.setattr(geometry_attention, "QUERY_CHUNK", 4)
    layer = GeometryAttention(8, 2, GeometryPrior(RATES, "both", "memory"), by_axis)
    tokens, depth = torch.randn(2, 15, 8), 3 * torch.rand(2, 3, 5)
    masks = (lambda same: same.unbind(2)) if by_axis else (lambda same: [True])
    for x, z, found in zip(tokens, depth, layer(tokens, Geometry.of(depth, 4)), strict=True):
        assert torch.allclose(found, attention_by_definition(layer, x, z, masks), atol=1e-5)


def test_fusing_keeps_the_features():
    encoder = DFormerV2Encoder(BASE._replace(blocks=(1, 1, 1, 1)), drop_path=0.5)
    for x in encoder.parameters():
        x.data += 0.1 * torch.randn_like(x) * (x.ndim == 1)
    inputs = torch.randn(2, 3, 50, 70), torch.randn(2, 1, 50, 70)
    encoder(*inputs)  # moves the norms' statistics
    fused = fuse(encoder.eval())
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in fused.modules())
    for found, expected in zip(fused(*inputs), encoder(*inputs), strict=True):
        assert torch.allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dformerv2-s", {"priors": "Depth"}, r"priors is 'Depth'; expected one of \['none'"),
        ("dformerv2-s", {"mixer": "rep"}, "dformerv2-s has no option 'mixer'"),
        ("dformerv2-s", {"decay": [0, 1]}, "expected 0 < low"),
        ("dformerv2-s", {"drop_path": 25}, "drop_path is 25"),
        ("urnet-t", {"fusion": "sum"}, "fusion is 'sum'"),
        ("urnet-t", {"decoder": "classifier", "decoder_width": 8}, "no option 'width'"),
    ],
)
def test_a_mistyped_option_is_refused(name, options, message):
    with torch.device("meta"), pytest.raises(ValueError, match=message):
        build(name, 2, **options)
