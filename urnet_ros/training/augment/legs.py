"""Finds where to cut an image so that it shows people as a low robot sees them: legs and feet."""

from typing import NamedTuple

import torch
from torch import Tensor

from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import pixel_centres

_MIN_SHARE = 0.004  # of the image, for people to be worth a view of their own
_HIDDEN = (0.3, 0.7)  # the share of a body's height that is cut away


class Legs(NamedTuple):
    """For each sample, in coordinates from -1 to 1 over the source."""

    chosen: Tensor
    top: Tensor  # of the view
    column: Tensor  # where the tallest person stands


def find_legs(people: Tensor, probability: float, random: BatchRandom) -> Legs:
    """`people` is an Nx1xHxW mask."""
    v, u = (pixel_centres(side, people.device) for side in people.shape[2:])
    column = u[people.sum(2, keepdim=True).argmax(3, keepdim=True)]
    rows = (people & ((u - column).abs() < 0.2)).any(3, keepdim=True)
    head = torch.where(rows, v[:, None], 1).amin(2, keepdim=True)
    feet = torch.where(rows, v[:, None], -1).amax(2, keepdim=True)
    is_large = people.float().mean((2, 3), keepdim=True) > _MIN_SHARE
    chosen = is_large & random.bernoulli(probability)
    return Legs(chosen, head.lerp(feet, random.uniform(*_HIDDEN)), column)
