"""From a pair of messages to arrays that are fit to label, or to the reason why they are not."""

from typing import NamedTuple

import numpy as np

from urnet_ros.camera.calibration import Calibration, misalignment
from urnet_ros.camera.decode import decode_color, decode_depth
from urnet_ros.camera.depth import has_reading, rescaled, unit_warning
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.pairing import Pair

_FEW_READINGS = 0.05
_NEAREST_MILLIMETRES = 50  # no depth camera sees only things nearer than this
_SHAPE_TOLERANCE = 0.01


class UnusableFrame(ValueError):
    """A frame that must be dropped, with what to tell the user."""

    def __init__(self, title: str, detail: str) -> None:
        self.diagnostic = Diagnostic(title, detail)
        super().__init__(str(self.diagnostic))


class Intake(NamedTuple):
    """A decoded frame, with the share of its depth that is no hole."""

    rgb: np.ndarray
    depth: np.ndarray
    calibration: Calibration | None
    valid_depth: float
    warning: Diagnostic | None


def take_in(
    pair: Pair,
    color_calibration: Calibration | None = None,
    depth_calibration: Calibration | None = None,
    depth_scale: float = 0.0,
) -> Intake:
    """Decode a pair, and refuse it if labels made from it would be wrong."""
    try:
        rgb, depth = decode_color(pair.color), decode_depth(pair.depth)
        color_calibration = _if_it_fits(color_calibration, rgb)
        reason = _why_unaligned(
            rgb, depth, color_calibration, _if_it_fits(depth_calibration, depth)
        )
    except Exception as error:  # codecs raise many kinds, and no message may end the node
        raise UnusableFrame("Frame dropped", str(error)) from None
    if reason:
        raise UnusableFrame("Unaligned depth", f"{reason}")
    if depth_scale:
        depth = rescaled(depth, depth_scale)
    elif reason := unit_warning(depth):
        raise UnusableFrame("Wrong depth unit", f"{reason}. Set depth_scale:=0.001")
    sample = depth[::8, ::8]
    valid = float(has_reading(sample).mean())
    return Intake(rgb, depth, color_calibration, valid, _doubt(sample, valid))


def _if_it_fits(calibration: Calibration | None, image: np.ndarray) -> Calibration | None:
    """Set aside a calibration of another shape, as just after a change of resolution."""
    if calibration is None:
        return None
    stretch = calibration.width * image.shape[0] / (calibration.height * image.shape[1])
    return calibration if abs(stretch - 1) < _SHAPE_TOLERANCE else None


def _why_unaligned(
    rgb: np.ndarray, depth: np.ndarray, color: Calibration | None, other: Calibration | None
) -> str | None:
    if rgb.shape[:2] != depth.shape:
        sizes = [f"{image.shape[1]}x{image.shape[0]}" for image in (rgb, depth)]
        return f"colour is {sizes[0]}, depth {sizes[1]}"
    return misalignment(color, other) if color and other else None


def _doubt(sample: np.ndarray, valid: float) -> Diagnostic | None:
    if valid < _FEW_READINGS:
        detail = (
            f"only {valid:.0%} of the pixels have a reading. Is the camera covered or too near?"
        )
        return Diagnostic("Depth is mostly holes", detail, is_error=False)
    if sample.dtype == np.uint16 and sample.max() < _NEAREST_MILLIMETRES:
        detail = (
            f"16-bit depth means millimetres, but its largest value is {sample.max()}. "
            "Set depth_scale to the metres in one unit."
        )
        return Diagnostic("Wrong depth unit", detail, is_error=False)
    return None
