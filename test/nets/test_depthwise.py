import pytest
import torch
from torch.nn import functional as F

from urnet_ros.nets.urnet.depthwise import depthwise


@pytest.mark.parametrize("size", [(9, 13), (1, 2)])
def test_gradients_are_those_of_a_plain_convolution(size):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((3, 5, *size), (5, 1, 7, 7))]
    found, expected = depthwise(*inputs), F.conv2d(*inputs, padding=3, groups=5)
    gradient = torch.randn_like(expected)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, inputs, gradient) for y in (found, expected))
    )
