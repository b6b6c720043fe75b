import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from urnet_ros.nets import build, fuse

# Table 2 of the paper: GMAC at 224x224, and millions of parameters.
TABLE_2 = {"t": (1.35, 9.2), "s": (3.49, 19.8), "b": (8.48, 44.1), "l": (11.58, 62.2)}


def inputs(height=70, width=93):
    return torch.randn(4, 3, height, width), torch.randn(4, 1, height, width)


@pytest.fixture(scope="module")
def net():
    """URNet-T with norms that have their own statistics, scales and shifts."""
    torch.manual_seed(0)
    net = build("urnet-t", num_classes=40)
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data *= torch.empty_like(module.weight).uniform_(0.5, 1.5)
            module.bias.data.normal_(std=0.2)
    with torch.no_grad():
        net(*inputs())
    return net.eval().requires_grad_(False)


@pytest.mark.parametrize("size", TABLE_2)
def test_cost_matches_the_paper(size):
    with torch.device("meta"):
        net = build(f"urnet-{size}", num_classes=1000, decoder="classifier").eval()
        with FlopCounterMode(display=False) as counter:
            net(torch.empty(1, 3, 224, 224), torch.empty(1, 1, 224, 224))
    gmac, millions = TABLE_2[size]
    assert counter.get_total_flops() / 2e9 == pytest.approx(gmac, rel=0.03)
    assert sum(p.numel() for p in net.parameters()) / 1e6 == pytest.approx(millions, rel=0.06)


@pytest.mark.parametrize("size", [(64, 96), (70, 93), (32, 32)])
def test_fusing_keeps_the_logits_up_to_the_borders(net, size):
    frame = inputs(*size)
    expected = net(*frame)
    assert expected.std() > 0.1
    torch.testing.assert_close(fuse(net)(*frame), expected, atol=1e-4, rtol=0)


def test_fusing_leaves_one_convolution_for_each_token_mixer_and_no_norm(net):
    before = len(list(net.modules()))
    modules = list(fuse(net).modules())
    kernels = [m.kernel_size for m in modules if isinstance(m, nn.Conv2d) and m.groups > 1]
    assert kernels.count((7, 7)) == 2 * (3 + 4 + 6 + 3)
    assert set(kernels) == {(7, 7), (3, 3)}  # The 3x3 ones downsample stages and feed the decoder.
    assert not any(isinstance(m, nn.BatchNorm2d) for m in modules)
    assert len(list(net.modules())) == before


def test_the_training_form_is_the_same_function(net):
    frame = inputs()
    expected = net(*frame)
    for module in net.modules():
        module.training = not isinstance(module, nn.BatchNorm2d)
    found = net(*frame)
    net.eval()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="urnet-x.*urnet-t"):
        build("urnet-x", num_classes=40)
