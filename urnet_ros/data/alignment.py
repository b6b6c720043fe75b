"""Bring a recording's depth onto its colour pixels, or say why that cannot be done."""

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration, misalignment
from urnet_ros.camera.registration import Registration


class Aligner:
    """Registers depth if the pose between the cameras is given; otherwise only checks it."""

    def __init__(
        self,
        color: Calibration | None,
        depth: Calibration | None,
        depth_to_color: np.ndarray | None,
        advice: str,
    ) -> None:
        self._advice = advice
        self._register = None
        self._scalable = None
        if color and depth and depth_to_color is not None:
            self._register = Registration(color, depth, depth_to_color)
        elif color and depth:
            if reason := misalignment(color, depth):
                raise ValueError(f"{reason}. {advice}")
            self._scalable = ((color.height, color.width), (depth.height, depth.width))

    @property
    def registers(self) -> bool:
        """Whether depth is redrawn from the colour camera's place."""
        return self._register is not None

    def __call__(self, depth: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """Give depth for a colour image of `size`, which is (height, width)."""
        if self._register:
            depth = self._register(depth)
        if depth.shape == size:
            return depth
        if (size, depth.shape) == self._scalable:  # the calibrations show one view at two sizes
            return cv2.resize(depth, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        raise ValueError(
            f"colour is {size[1]}x{size[0]} and depth is {depth.shape[1]}x{depth.shape[0]}: "
            f"depth is not aligned to colour. {self._advice}"
        )
