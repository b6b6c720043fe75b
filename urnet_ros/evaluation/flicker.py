"""How much labels change between frames where the scene itself does not."""

import cv2
import numpy as np

from urnet_ros.stream.motion import detail_correlation

_WIDTH = 320
_SAME_GREY = 12  # of 255: beyond this, the flow has lost the pixel or something has covered it
_MIN_FOLLOWED, _MIN_CORRELATION = 0.4, 0.5  # below either, two frames are not of one video


class Flicker:
    """Follows each pixel into the previous frame by optical flow, and compares their labels."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def add(self, rgb: np.ndarray, labels: np.ndarray) -> float:
        """Give the percentage of followed pixels whose label changed; NaN for unrelated frames."""
        size = (
            _WIDTH,
            int(np.clip(_WIDTH * rgb.shape[0] // rgb.shape[1], _WIDTH // 4, 2 * _WIDTH)),
        )
        grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        previous, self._previous = self._previous, (grey, labels)
        if previous is None or previous[0].shape != grey.shape:
            return np.nan
        origin = self._flow.calc(grey, previous[0], None)  # type: ignore[call-overload]
        origin[..., 0] += np.arange(size[0], dtype=np.float32)
        origin[..., 1] += np.arange(size[1], dtype=np.float32)[:, None]
        before = cv2.merge([*previous, np.ones_like(grey)])
        old_grey, old_labels, inside = cv2.split(cv2.remap(before, origin, None, cv2.INTER_NEAREST))  # type: ignore[call-overload]
        followed = (inside > 0) & (cv2.absdiff(grey, old_grey) <= _SAME_GREY)
        if (
            followed.mean() < _MIN_FOLLOWED
            or detail_correlation(*(cv2.pyrDown(x) for x in (grey, old_grey))) < _MIN_CORRELATION
        ):
            return np.nan
        return (
            100 * np.count_nonzero(followed & (labels != old_labels)) / np.count_nonzero(followed)
        )
