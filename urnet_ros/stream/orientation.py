"""Turn a camera's frames upright, and notice a camera that is mounted another way than was said."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame

if TYPE_CHECKING:
    from urnet_ros.runtime.segmenter import Segmenter

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
# For each further quarter turn: the weight of depth's slope, and by how much that turn must win on
# one view. A side wall looks like a floor seen sideways, so there the slope counts less.
_SLOPE_WEIGHTS, _MARGINS = np.array([0.05, 0.15, 0.05]), np.array([0.1, 0.06, 0.1])
_VIEWS, _MARGIN_FACTORS = (1, 4), (1, 0.5)
_MIN_VALID_DEPTH = 0.3  # With less, or in grey, one view misleads too often.
_MIN_CLASSES = 5  # with fewer, the network is sure of any image
_SAME_VIEW = 20  # mean change of colour, of 255
_LONGEST_WAIT = 300  # frames between two probes


def rotated(image: np.ndarray, degrees: int) -> np.ndarray:
    """Turn an image clockwise by a multiple of 90 degrees."""
    return cv2.rotate(image, _TURNS[degrees % 360]) if degrees % 360 else image


class OrientationCheck:
    """Labels a few frames in all four rotations: the network is surest of an upright room.

    It stops once the frames are clearly upright. Until then it probes new views, less and less
    often.
    """

    def __init__(self, segmenter: "Segmenter", rotation: int, live: bool) -> None:
        self.warning: Diagnostic | None = None
        self._segmenter, self._rotation, self._live = segmenter, rotation, live
        self._scores: list[list[tuple[float, float]]] = []  # by view and turn: confidence, slope
        self._view: np.ndarray | None = None
        self._interval = 4  # frames
        self._probe: Iterator[None] = iter(())
        self._frames_to_wait: float = 0
        # A model with no floor and wall may be for a camera that looks down.
        knows_rooms = {"floor", "wall"} <= set(segmenter.info.label_set.names)
        if not knows_rooms or len(segmenter.label_set.names) < _MIN_CLASSES:
            self._frames_to_wait = np.inf

    def add(self, frame: Frame) -> None:
        """Take a frame that has been turned as was said. Live, this costs one call at most."""
        self._frames_to_wait -= 1
        if self._frames_to_wait < 0:
            self._probe = self._run_probe(frame.rgb, frame.depth)
            self._frames_to_wait = self._interval
            self._interval = min(2 * self._interval, _LONGEST_WAIT)
        for _ in self._probe:
            if self._live:
                break

    def _run_probe(self, rgb: np.ndarray, depth: np.ndarray) -> Iterator[None]:
        # Stretched to the model's own size, so that no rotation has more pixels than another.
        size = self._segmenter.input_size
        scores: list[tuple[float, float]] = []
        rgb = cv2.resize(rgb, (size[0], size[0]), interpolation=cv2.INTER_AREA)
        depth = to_metres(cv2.resize(depth, rgb.shape[:2], interpolation=cv2.INTER_NEAREST))
        view = cv2.resize(rgb, (32, 32), interpolation=cv2.INTER_AREA)
        if self._view is not None and cv2.absdiff(view, self._view).mean() < _SAME_VIEW:
            return
        self._view = view
        for degrees in (0, *_TURNS):
            if scores:
                yield
            color = cv2.resize(rotated(rgb, degrees), size[::-1])
            metres = cv2.resize(
                rotated(depth, degrees), size[::-1], interpolation=cv2.INTER_NEAREST
            )
            confidence = self._segmenter(color, metres).confidence.mean() / 255
            scores.append((confidence, _recedes_upwards(metres)))
        self._scores.append(scores)
        is_poor = not np.ptp(view, axis=2).any() or np.mean(depth > 0) < _MIN_VALID_DEPTH
        if not is_poor or len(self._scores) >= _VIEWS[1]:
            self._judge()

    def _judge(self) -> None:
        means = np.mean(self._scores[-5:], axis=0)
        confidence, slope = (means[1:] - means[0]).T
        gains = confidence + _SLOPE_WEIGHTS * slope
        margins = _MARGINS * np.interp(len(self._scores), _VIEWS, _MARGIN_FACTORS)
        if (gains < -margins).all():
            self._frames_to_wait = np.inf
        best = int((confidence + _SLOPE_WEIGHTS.max() * slope).argmax()) + 1
        self.warning = None
        if gains[best - 1] > margins[best - 1]:
            how = "upside down" if best == 2 else "sideways"
            detail = (
                f"the image looks {how}, so labels will be poor. "
                f"Set rotation to {(self._rotation + 90 * best) % 360}."
            )
            self.warning = Diagnostic("Camera is rotated", detail, is_error=False)


def _recedes_upwards(metres: np.ndarray) -> float:
    """From -1 to 1: floors and tables are farther away higher in an upright image."""
    small = cv2.resize(metres, (48, 48), interpolation=cv2.INTER_NEAREST)
    log_depth = np.log(np.where(small > 0, small, np.nan))
    rise = log_depth[:-2] - log_depth[2:]
    smooth = rise[np.abs(rise) < 0.3]
    return float(np.clip(smooth / 0.04, -1, 1).mean()) if smooth.size else 0.0
