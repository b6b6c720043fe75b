import torch

from urnet_ros.nets.decoders import NMF


def test_nmf_keeps_the_low_rank_part():
    torch.manual_seed(0)
    x = (torch.rand(2, 32, 3) @ torch.rand(2, 3, 48)).view(2, 32, 6, 8)
    noisy = x + torch.rand_like(x)
    found = NMF(32, rank=4).eval()(noisy)
    assert found.min() >= 0
    assert (found - 0.5 - x).std() < 0.8 * (noisy - 0.5 - x).std()


def test_a_frame_gets_the_same_result_on_every_run_and_in_any_batch():
    x = torch.rand(2, 32, 6, 8)
    first, second = (NMF(32).eval() for _ in range(2))
    assert torch.equal(first(x), second(x))
    assert torch.allclose(first(x)[1:], first(x[1:]), atol=1e-5)


def test_half_precision_does_not_overflow():
    x = 200 * torch.rand(1, 32, 60, 80, generator=torch.Generator().manual_seed(0))
    layer = NMF(32).eval()
    assert (layer(x) - layer.half()(x.half())).abs().mean() < 1
