import math

import pytest
import torch

from urnet_ros.training.structure_loss import structure_loss


@pytest.fixture
def target():
    salient = torch.zeros(1, 1, 96, 96)
    salient[..., :48] = 1
    return torch.cat([1 - salient, salient], 1)


def test_known_values(target):
    assert structure_loss(30 * target, target) == pytest.approx(0, abs=1e-4)
    background = torch.cat([torch.ones(1, 1, 4, 4), torch.zeros(1, 1, 4, 4)], 1)
    assert structure_loss(0 * background, background) == pytest.approx(math.log(2) + 1 - 1 / 9)


def test_edges_weigh_more_and_padding_nothing(target):
    target[..., :8, :] = 0
    logits = torch.zeros_like(target, requires_grad=True)
    structure_loss(logits, target).backward()
    gradient = logits.grad[0, 1].abs()
    assert gradient[48, 48] > 3 * gradient[48, 80] > 0
    assert not gradient[:8].any()


def test_other_than_two_classes_are_refused():
    with pytest.raises(ValueError, match="needs 2 classes; the data has 3"):
        structure_loss(torch.zeros(1, 3, 4, 4), torch.zeros(1, 3, 4, 4))
