"""Tell at almost no cost whether a frame shows another place than the one before."""

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.frame import Frame

_SAMPLES, _BLOCKS = (32, 24), (8, 6)
_COLOR_CHANGE = 15  # of 255, in the mean
_MIN_CORRELATION = 0.75
_DEPTH_CHANGE, _MAX_CHANGED = 0.15, 0.35  # a share of the depth, and of the readings


class CutDetector:
    """Both colour and depth must change: a light or a step changes only one."""

    def __init__(self) -> None:
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def is_cut(self, frame: Frame) -> bool:
        """Take the next frame."""
        rgb, depth = (
            cv2.resize(x, _SAMPLES, interpolation=cv2.INTER_NEAREST)
            for x in (frame.rgb, frame.depth)
        )
        color = cv2.resize(rgb, _BLOCKS, interpolation=cv2.INTER_AREA)
        previous, self._previous = self._previous, (color, depth)
        if previous is None or cv2.absdiff(color, previous[0]).mean() < _COLOR_CHANGE:
            return False
        now, before = to_metres(depth), to_metres(previous[1])
        changed = (np.abs(now - before) > _DEPTH_CHANGE * now)[(now > 0) & (before > 0)]
        correlation = cv2.matchTemplate(color, previous[0], cv2.TM_CCOEFF_NORMED).item()
        return correlation < _MIN_CORRELATION and changed.sum() > _MAX_CHANGED * changed.size
