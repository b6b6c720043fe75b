"""The papers' test-time protocol: probabilities averaged over scales and mirror images."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch

from urnet_ros.labels.label_set import UNLABELLED, Segmentation
from urnet_ros.runtime.segmenter import Segmenter

PAPER_SCALES = (0.5, 0.75, 1.0, 1.25, 1.5)
_STRIDE = 32


class Ensemble:
    """Labels frames as a Segmenter does, from several passes through it."""

    batch_size = 1

    def __init__(self, segmenter: Segmenter, multi_scale: bool = False, flip: bool = False) -> None:
        self._segmenter, self._flips = segmenter, (False, True) if flip else (False,)
        self.sizes = (
            [
                tuple(
                    math.ceil(int(scale * side) / _STRIDE) * _STRIDE
                    for side in segmenter.input_size
                )
                for scale in PAPER_SCALES
            ]
            if multi_scale
            else [segmenter.input_size]
        )

    def probabilities(self, rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Give each class's mean probability at each pixel, CxHxW."""
        total = sum(self._side(rgb, depth, flip) for flip in self._flips)
        return np.asarray(total / (len(self.sizes) * len(self._flips)))

    def batch(self, rgbs: Sequence[np.ndarray], depths: Sequence[np.ndarray]) -> list[Segmentation]:
        """Label each frame."""
        return [self._label(rgb, depth) for rgb, depth in zip(rgbs, depths, strict=True)]

    def _side(self, rgb: np.ndarray, depth: np.ndarray, flip: bool) -> torch.Tensor:
        if flip:
            rgb, depth = rgb[:, ::-1].copy(), depth[:, ::-1].copy()
        logits = (self._segmenter.logits(rgb, depth, size) for size in self.sizes)
        total = reduce(torch.Tensor.add_, (torch.from_numpy(x).softmax(0) for x in logits))
        return total.flip(2) if flip else total

    def _label(self, rgb: np.ndarray, depth: np.ndarray) -> Segmentation:
        best, ids = torch.from_numpy(self.probabilities(rgb, depth)).max(0)
        labels = ids.to(torch.uint8).masked_fill(best < self._segmenter.threshold, UNLABELLED)
        return Segmentation(labels.numpy(), (best * 255).round().to(torch.uint8).numpy())
