"""A frame at low resolution, for following its motion and its edges."""

from dataclasses import dataclass

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.runtime.letterbox import Size, letterboxed
from urnet_ros.runtime.model_info import Normalisation


@dataclass(frozen=True)
class Thumbnail:
    """It is letterboxed as the network's input is."""

    color: np.ndarray  # uint8, hxwx3
    log_depth: np.ndarray  # float32, hxw, with NaN in holes

    @classmethod
    def of(cls, frame: Frame, size: Size) -> "Thumbnail":
        (color,), (metres,) = letterboxed(frame.rgb, frame.depth, Normalisation(), size)
        metres[metres == 0] = np.nan
        return cls(color, np.log(metres))

    def halved(self) -> "Thumbnail":
        size = self.color.shape[1] // 2, self.color.shape[0] // 2
        color = cv2.resize(self.color, size, interpolation=cv2.INTER_AREA)
        return Thumbnail(color, np.fmin(self.log_depth[::2, ::2], self.log_depth[1::2, 1::2]))
