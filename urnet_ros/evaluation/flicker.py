"""How much labels change between frames where the scene itself does not."""

import cv2
import numpy as np

_WIDTH = 320
_SAME_GREY = 12  # of 255: beyond this, the flow has lost the pixel or something has covered it


class Flicker:
    """Follows each pixel into the previous frame by optical flow, and compares their labels."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._previous: tuple[np.ndarray, np.ndarray] | None = None

    def add(self, rgb: np.ndarray, labels: np.ndarray) -> float:
        """Give the percentage of followed pixels whose label changed; NaN if there are none."""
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
        changed = np.count_nonzero(followed & (labels != old_labels))
        return 100 * changed / np.count_nonzero(followed) if followed.any() else np.nan
