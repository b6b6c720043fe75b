"""The papers' test-time protocol: probabilities averaged over scales and mirror images."""

import math
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import torch

from urnet_ros.camera.frame import Frame
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.stream.scene import Scene
from urnet_ros.utils.parallel import prefetch

PAPER_SCALES = (0.5, 0.75, 1.0, 1.25, 1.5)
_STRIDE = 32


class MultiScale:
    """Labels each frame from several passes through a Segmenter."""

    def __init__(self, stream: CameraStream, multi_scale: bool = False, flip: bool = False) -> None:
        self._stream, self._segmenter = stream, stream.segmenter
        self._multi_scale, self._flips = multi_scale, (False, True) if flip else (False,)

    def _sizes(self, frame: tuple[int, ...]) -> list[tuple[int, ...]]:
        size = self._segmenter.input_size_for(frame)
        if not self._multi_scale:
            return [size]
        return [
            tuple(math.ceil(int(scale * side) / _STRIDE) * _STRIDE for side in size)
            for scale in PAPER_SCALES
        ]

    def probabilities(self, rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Give each class's mean probability at each pixel, CxHxW."""
        total = sum(self._summed(rgb, depth, flip) for flip in self._flips)
        return np.asarray(total / (len(self._sizes(rgb.shape)) * len(self._flips)))

    def label(self, frames: Iterable[Frame]) -> Iterator[Scene]:
        """Label each frame by itself."""
        return prefetch(
            (self._stream.scene(x, self._segment(self._stream.prepared(x))) for x in frames),
            ahead=2,
        )

    def _summed(self, rgb: np.ndarray, depth: np.ndarray, flip: bool) -> torch.Tensor:
        if flip:
            rgb, depth = rgb[:, ::-1].copy(), depth[:, ::-1].copy()
        logits = (self._segmenter.logits(rgb, depth, size) for size in self._sizes(rgb.shape))
        total = reduce(torch.Tensor.add_, (torch.from_numpy(x).softmax(0) for x in logits))
        return total.flip(2) if flip else total

    def _segment(self, frame: Frame) -> Segmentation:
        best, ids = torch.from_numpy(self.probabilities(frame.rgb, frame.depth)).max(0)
        return Segmentation(ids.byte().numpy(), (best * 255).round().byte().numpy())
