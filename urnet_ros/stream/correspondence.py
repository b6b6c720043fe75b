"""Notice from the images themselves that colour and depth do not show the same thing.

That covers what stamps and calibrations cannot: depth of another camera, mirrored, delayed or not
aligned, and a stream that has frozen while its stamps go on.
"""

import math
from collections import deque
from itertools import product
from statistics import median, mode

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame

_WIDTH = 160
_SHIFT = 12  # pixels by which depth's edges are moved to see what chance gives
_MIN_EDGE_PIXELS = 100
_NOISE = 1.0  # the least strength that counts: a rendered image has none between its edges
# Of `edge_agreement`. Aligned frames give about 1.6, and unrelated ones about 1.05.
_AGREES, _CLEARLY_BETTER = 1.3, 0.3
_FLIPS = {"mirrored": 1, "mirrored top to bottom": 0, "upside down": -1}  # cv2.flip's codes
# A few frames may be blurred or show little, so the limit rises with their number.
_SAMPLES, _DISAGREES = (1, 7), (1.0, 1.15)
_FIRST_FRAMES, _EVERY, _HISTORY = 3, 15, 20
_MOVED = 12  # mean change of grey, of 255
_MOVED_DEPTH = 0.3  # share of the readings that changed by a tenth


class CorrespondenceCheck:
    """Looks at a camera's first frames, and then at one in fifteen."""

    def __init__(self) -> None:
        self.warning: Diagnostic | None = None
        self._frames = 0
        self._agreements: deque[float] = deque(maxlen=_HISTORY)
        self._flips: deque[str] = deque(maxlen=_FIRST_FRAMES)
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def add(self, frame: Frame) -> None:
        self._frames += 1
        if self._frames > _FIRST_FRAMES and self._frames % _EVERY:
            return
        size = _WIDTH, int(np.clip(_WIDTH * frame.rgb.shape[0] // frame.rgb.shape[1], 60, 320))
        half = cv2.resize(frame.rgb, (2 * size[0], 2 * size[1]))
        color = cv2.resize(half, size, interpolation=cv2.INTER_AREA)
        metres = to_metres(cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT))
        if not math.isnan(agreement := edge_agreement(color, metres)):
            self._agreements.append(agreement)
            self._flips.append(_better_flip(color, metres, agreement))
        cause = self._frozen_stream(color, metres) or self._flipped() or self._disagreement()
        self.warning = Diagnostic("Depth does not match colour", cause, False) if cause else None

    def _flipped(self) -> str:
        how = mode(self._flips or [""])
        return how and f"depth is {how}, and colour is not. Set both alike in the camera's driver."

    def _disagreement(self) -> str:
        scores = self._agreements
        limit = np.interp(len(scores), _SAMPLES, _DISAGREES)
        if (
            not scores
            or median(scores) >= limit
            or sum(x > _AGREES for x in scores) > len(scores) / 5
        ):
            return ""
        return (
            "the edges in depth are not where those in colour are, so labels will be poor. Is "
            "depth aligned, and from the same camera and moment?"
        )

    def _frozen_stream(self, color: np.ndarray, metres: np.ndarray) -> str:
        previous, self._previous = self._previous, (color, metres)
        if previous is None or previous[1].shape != metres.shape:
            return ""
        color_change = np.subtract(color, previous[0], dtype=np.float32)
        is_varied = metres.any() and np.ptp(metres[metres > 0]) > 0
        if is_varied and np.array_equal(metres, previous[1]) and color_change.std() > _MOVED:
            return "colour changes while depth repeats one image. Restart the camera."
        both = (metres > 0) & (previous[1] > 0)
        moved = np.abs(metres - previous[1])[both] > 0.1 * metres[both]
        if not color_change.any() and moved.size and moved.mean() > _MOVED_DEPTH:
            return "depth changes while colour repeats one image. Restart the camera."
        return ""


def _better_flip(color: np.ndarray, metres: np.ndarray, agreement: float) -> str:
    """Name the flip of depth that makes it agree with colour, if it takes one."""
    if agreement > _AGREES:
        return ""
    scores = {how: edge_agreement(color, cv2.flip(metres, code)) for how, code in _FLIPS.items()}
    how = max(scores, key=scores.__getitem__)
    return how if scores[how] > max(_AGREES, agreement + _CLEARLY_BETTER) else ""


def edge_agreement(color: np.ndarray, metres: np.ndarray) -> float:
    """How much stronger colour's gradient is across depth's edges than elsewhere; NaN with none."""
    far = np.float32(1000)
    filled = np.where(metres > 0, metres, far)  # A hole beside an edge is the edge's shadow.
    filled = np.where(metres > 0, metres, cv2.erode(filled, np.ones((5, 5), np.uint8)))
    known = cv2.dilate(filled, np.ones((3, 3), np.uint8)) < far
    dx, dy = (gradient * known / 8 for gradient in _gradients(np.log(filled)))
    steepness = np.hypot(dx, dy)
    is_edge = (steepness > 0.04) & (steepness > 1.5 * cv2.blur(steepness, (9, 9)))
    y, x = (index + _SHIFT for index in np.nonzero(is_edge[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]))
    if len(y) < _MIN_EDGE_PIXELS:
        return math.nan
    y, x = (index[:: len(index) // 400 + 1] for index in (y, x))
    normal_x, normal_y = ((d[y, x] / steepness[y, x])[:, None] for d in (dx, dy))
    color_x, color_y = _gradients(cv2.GaussianBlur(color, (0, 0), 1))

    def strengths(shifts: tuple[int, ...]) -> np.ndarray:
        down, across = np.array(list(product(shifts, shifts))).T[..., None]
        at = y + down, x + across
        red, green, blue = np.abs(color_x[at] * normal_x + color_y[at] * normal_y).T
        return np.sqrt(np.maximum(np.maximum(red, green), blue)).mean(0)

    by_chance = strengths((-_SHIFT, -_SHIFT // 2, _SHIFT // 2, _SHIFT)).mean()
    return float(max(strengths((-1, 0, 1)).max(), _NOISE) / max(by_chance, _NOISE))


def _gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)
