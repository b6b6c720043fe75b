"""The papers' test-time protocol: probabilities averaged over scales and mirror images."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch

from urnet_ros.camera.frame import Frame
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.scene import Scene

PAPER_SCALES = (0.5, 0.75, 1.0, 1.25, 1.5)
_STRIDE = 32


class MultiScale:
    """Labels each frame from several passes through a Segmenter."""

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
        total = sum(self._summed(rgb, depth, flip) for flip in self._flips)
        return np.asarray(total / (len(self.sizes) * len(self._flips)))

    def label(self, frames: Sequence[Frame]) -> list[Scene]:
        """Label each frame by itself."""
        return [Scene(x, self._segment(x), self._segmenter.label_set) for x in frames]

    def _summed(self, rgb: np.ndarray, depth: np.ndarray, flip: bool) -> torch.Tensor:
        if flip:
            rgb, depth = rgb[:, ::-1].copy(), depth[:, ::-1].copy()
        logits = (self._segmenter.logits(rgb, depth, size) for size in self.sizes)
        total = reduce(torch.Tensor.add_, (torch.from_numpy(x).softmax(0) for x in logits))
        return total.flip(2) if flip else total

    def _segment(self, frame: Frame) -> Segmentation:
        best, ids = torch.from_numpy(self.probabilities(frame.rgb, frame.depth)).max(0)
        result = Segmentation(ids.byte().numpy(), (best * 255).round().byte().numpy())
        return result.thresholded(self._segmenter.threshold)
