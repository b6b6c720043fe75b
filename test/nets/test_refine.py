import torch

from urnet_ros.nets import build, fuse
from urnet_ros.nets.urnet.refine import OffsetRefiner


def test_a_new_refiner_changes_nothing_and_an_offset_moves_the_logits():
    refiner, logits = OffsetRefiner([8, 8]).eval(), torch.randn(2, 5, 9, 12)
    features = [torch.randn(2, 8, 9, 12), torch.randn(2, 8, 5, 6)]
    torch.testing.assert_close(refiner(logits, features), logits, atol=1e-4, rtol=0)
    refiner.offsets.bias.data = torch.tensor([1.0, -0.5])
    moved = refiner(logits, features)[..., 1:, :-2]
    torch.testing.assert_close(moved, logits[..., :-1, 2:], atol=1e-4, rtol=0)


def test_fusing_keeps_the_refined_logits():
    torch.manual_seed(0)
    net = build("urnet-t", 5, decoder="refined").eval()
    net.decoder.refiner.offsets.weight.data.normal_()
    inputs = torch.randn(1, 3, 50, 70), torch.randn(1, 1, 50, 70)
    torch.testing.assert_close(fuse(net)(*inputs), net(*inputs), atol=1e-4, rtol=0)
