"""A network's output for one frame, before it is upsampled to labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from urnet_ros.runtime.letterbox import Box

_MAX_LOGIT = 80.0  # its exponential, times 255 classes, fits float32


@dataclass(frozen=True)
class Prediction:
    """The logits, and where the frame lies in the input that they cover."""

    logits: np.ndarray  # float32, hxwxC
    box: Box

    def probabilities(self) -> np.ndarray:
        """The softmax of the logits, hxwxC."""
        logits = self.logits
        if not -_MAX_LOGIT < logits.min() <= logits.max() < _MAX_LOGIT:
            logits = logits - logits.max(2, keepdims=True)  # slow, so only where it is needed
        powers: np.ndarray = cv2.exp(logits.reshape(len(logits), -1)).reshape(logits.shape)
        powers *= 1 / np.einsum("ijk->ij", powers)[..., None]
        return powers
