"""One colour image with its depth, as `check` gives it."""

from dataclasses import dataclass

import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.exposure import Exposure


@dataclass(frozen=True)
class Frame:
    """Colour and depth of the same size and view. The arrays may be read-only."""

    rgb: np.ndarray  # uint8, HxWx3
    depth: np.ndarray  # uint16 millimetres or float32 metres, HxW
    calibration: Calibration | None = None  # of the colour camera, at this size
    alignment: str = "already aligned"  # or "scaled", or "registered"
    valid_depth: float = 1.0  # the share of pixels that have a reading
    warning: Diagnostic | None = None
    exposure: Exposure = Exposure()
    stamp: int = 0  # nanoseconds
    frame_id: str = "camera_color_optical_frame"
    # Only in a recording:
    name: str = ""
    recorded: int = 0  # when the bag received it, in nanoseconds
    truth: np.ndarray | None = None  # class ids from 0, and 255 for unlabelled
