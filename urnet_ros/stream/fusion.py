"""Blend a frame's class probabilities with earlier frames' and with the guide's."""

import math
from dataclasses import replace

import cv2
import numpy as np

from urnet_ros.stream.motion import Motion, ramp

_TIME_CONSTANT = 0.15  # seconds for the past's weight to fall to 1/e
_GUIDE_WEIGHT = 0.7
_GUIDE_FADE = (1.5, 3.0)  # seconds of age between which the guide's weight falls to 0
# Flicker is between classes that are nearly tied. If this share of the fast model's probability
# goes to other classes at once, the scene has changed, though colour and depth may not show it.
_CLASS_CHANGE = (0.5, 0.75)
# Parts of a person match the background by chance, so gaps in a changed region count as changed.
_GAP_KERNEL = np.ones((5, 5), np.uint8)


class TemporalFusion:
    """Probabilities are hxwxC. Each frame but the first needs `advance`, and then `blend`."""

    def __init__(self) -> None:
        self._history: tuple[np.ndarray, np.ndarray] | None = None  # the fast model's, and fused
        self._step: tuple[Motion, float] | None = None
        self._guide: tuple[np.ndarray, Motion] | None = None  # an answer, and the motion since
        self._since_request: Motion | None = None

    @property
    def has_guide(self) -> bool:
        return self._guide is not None

    def advance(self, motion: Motion, seconds: float) -> None:
        """Carry everything over to a new frame."""
        assert self._history
        self._history, self._step = (
            (motion(self._history[0]), motion(self._history[1])),
            (motion, seconds),
        )
        if self._guide:
            self._guide = self._guide[0], motion.after(self._guide[1])
        if self._since_request:
            self._since_request = motion.after(self._since_request)

    def note_request(self, shape: tuple[int, ...]) -> None:
        """The guide has been given the current frame."""
        self._since_request = Motion.identity(shape)

    def add_answer(self, probabilities: np.ndarray) -> None:
        """Take the guide's answer for the frame of the last request."""
        assert self._since_request
        self._guide, self._since_request = (probabilities, self._since_request), None

    def blend(self, probabilities: np.ndarray, guide_age: float) -> np.ndarray:
        """Give the current frame's fused probabilities, and remember them."""
        fused = probabilities
        if self._history and self._step:
            (own, past), (motion, seconds) = self._history, self._step
            change = 1 - np.einsum("ijk->ij", np.minimum(own, probabilities, out=own))
            trust = cv2.morphologyEx(
                motion.trust * ramp(change, _CLASS_CHANGE), cv2.MORPH_OPEN, _GAP_KERNEL
            )
            if self._since_request:
                self._since_request = _limited(self._since_request, trust)
            if self._guide:
                answer, since = self._guide = self._guide[0], _limited(self._guide[1], trust)
                weight = np.float32(np.interp(guide_age, _GUIDE_FADE, (_GUIDE_WEIGHT, 0)))
                fused = _lerp(fused, since(answer), weight * since.trust)
            fused = _lerp(fused, past, np.float32(math.exp(-seconds / _TIME_CONSTANT)) * trust)
        self._history = probabilities, fused
        return fused


def _limited(motion: Motion, trust: np.ndarray) -> Motion:
    return replace(motion, trust=np.minimum(motion.trust, trust))


def _lerp(start: np.ndarray, end: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Interpolate by a weight for each cell, in the memory of `end`."""
    end -= start
    end *= weight[..., None]
    end += start
    return end
