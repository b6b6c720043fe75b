"""Finds a class from a few marked frames, by logistic regression on frozen features."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.training.teach.patches import Patches

_WEIGHT_DECAY = 2e-4
_BALANCE = 0.3  # Marked patches weigh their share to the power of minus this.
_THRESHOLD = 0.4  # The regularised fit is too cautious, so this probability counts as even odds.


class MarkedPatches(NamedTuple):
    """A marked frame: its patches, and class ids with 255 where nothing is marked."""

    patches: Patches
    labels: np.ndarray

    def shows(self, id_: int) -> bool:
        return bool((self.labels == id_).any())

    def share(self, mask: np.ndarray) -> Tensor:
        """How much of each patch a mask covers."""
        size = self.patches.grid[::-1]
        shares = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return torch.from_numpy(shares).flatten()


class Probe:
    """One class against all else."""

    def __init__(self, examples: Sequence[MarkedPatches], id_: int) -> None:
        # Other frames may show it unmarked. Even their marks of other classes are left out:
        # as the only rows from their rooms, they would teach that it is never in those rooms.
        own = [x for x in examples if x.shows(id_)]
        features = torch.cat([_features(x.patches) for x in own])
        targets = torch.cat([x.share(x.labels == id_) for x in own])
        # A thin thing, such as a cable, never fills a patch.
        targets = (targets / targets[targets > 0].quantile(0.75)).clamp(max=1)
        self._weight = torch.zeros(features.shape[1], requires_grad=True)
        self._bias = torch.zeros((), requires_grad=True)
        optimizer = torch.optim.LBFGS(
            [self._weight, self._bias], max_iter=50, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            error = F.binary_cross_entropy_with_logits(
                features @ self._weight + self._bias,
                targets,
                pos_weight=targets.mean() ** -_BALANCE,
            )
            total = error + _WEIGHT_DECAY * self._weight.square().sum()
            total.backward()
            return total

        optimizer.step(loss)

    @torch.no_grad()
    def __call__(self, patches: Patches) -> Tensor:
        """Each patch's probability."""
        own = (_features(patches) @ self._weight + self._bias).sigmoid()
        smoothed = (own + patches.affinity @ own) / 2
        return (smoothed.logit(1e-6) - torch.tensor(_THRESHOLD).logit()).sigmoid()


def _features(patches: Patches) -> Tensor:
    return torch.cat([patches.dino * 0.5**0.5, patches.siglip * 1.2], 1)
