from torch import nn

from urnet_ros.nets.layers import ConvNorm
from urnet_ros.training.acceleration import convert_sync_batchnorm


def test_sync_batchnorm_keeps_the_tensors_the_settings_and_the_mode():
    net = nn.Sequential(ConvNorm(3, 4), nn.BatchNorm2d(4, eps=1e-3, momentum=0.5).eval())
    before = net.state_dict(keep_vars=True)
    convert_sync_batchnorm(net)
    after = net.state_dict(keep_vars=True)
    assert not any(type(module) is nn.BatchNorm2d for module in net.modules())
    assert list(after) == list(before)
    assert all(after[key] is before[key] for key in before)
    assert (net[1].eps, net[1].momentum) == (1e-3, 0.5)
    assert (net[0].norm.training, net[1].training) == (True, False)
