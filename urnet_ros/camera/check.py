"""The one place that decides whether colour and depth are fit to label, and makes them so.

The node, bags, folders, data sets, the benchmark and `CameraStream` all call it.
"""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration, calibration_error, misalignment, pose_error
from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.codecs import check_size
from urnet_ros.camera.decode import decode_color, decode_depth
from urnet_ros.camera.depth import has_reading, scaled, to_metres, unit_error, unit_warning
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.exposure import assess_exposure
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import Pair, stamp_of
from urnet_ros.camera.registration import Registration

BAD_CALIBRATION, MOSTLY_HOLES = "Bad calibration", "Depth is mostly holes"

_MIN_VALID_DEPTH = 0.05
_ASPECT_TOLERANCE = 0.01


class UnusableFrame(ValueError):
    """A frame whose labels would be wrong, with what to tell the user."""

    def __init__(self, title: str, detail: str) -> None:
        self.diagnostic = Diagnostic(title, detail)
        super().__init__(str(self.diagnostic))


def decode_and_check(pair: Pair, setup: CameraSetup) -> Frame:
    """`check` for two image messages; the frame gets the colour message's header."""
    try:
        rgb, depth = decode_color(pair.color), decode_depth(pair.depth)
    except Exception as error:  # codecs raise many kinds, and no message may end the node
        raise UnusableFrame("Frame dropped", str(error)) from None
    frame = check(rgb, depth, setup)
    return replace(frame, stamp=stamp_of(pair.color), frame_id=pair.color.header.frame_id)


def check(rgb: np.ndarray, depth: np.ndarray, setup: CameraSetup) -> Frame:
    """Give depth in a known unit on the colour image's pixels, or raise UnusableFrame."""
    depth, warning = _in_known_unit(depth, setup)
    color_camera, depth_camera = _scaled_to(setup.color, rgb), _scaled_to(setup.depth, depth)
    are_stale = not (color_camera or depth_camera)
    if reason := _calibration_error(setup, color_camera, rgb):
        if setup.depth_to_color is not None:  # Depth needs registering, and cannot be.
            raise UnusableFrame(BAD_CALIBRATION, reason)
        warning = Diagnostic(BAD_CALIBRATION, f"{reason} It is not used.", is_error=False)
        color_camera, depth_camera = (
            x if x and not calibration_error(x) else None for x in (color_camera, depth_camera)
        )
    try:
        # Calibrations for another aspect ratio still show that there are two different lenses.
        if (
            are_stale
            and setup.color
            and setup.depth
            and (reason := misalignment(setup.color, setup.depth))
        ):
            raise ValueError(f"{reason}, and neither has the images' aspect ratio")
        depth, alignment = _aligned(depth, rgb, color_camera, depth_camera, setup.depth_to_color)
    except (ValueError, cv2.error) as error:
        raise UnusableFrame("Unaligned depth", f"{error}. {setup.remedies.alignment}") from None
    depth = _within_lens_model(depth, color_camera)
    valid = float(has_reading(depth[::8, ::8]).mean())
    if valid < _MIN_VALID_DEPTH and not warning:
        detail = (
            f"only {valid:.0%} of the pixels have a reading. Is the camera covered or too near?"
        )
        warning = Diagnostic(MOSTLY_HOLES, detail, is_error=False)
    exposure = assess_exposure(rgb, depth)
    if exposure.blind is not None:
        detail = f"{exposure.reason}, so it is unlabelled. Is the lens covered, or the light off?"
        warning = Diagnostic("Camera cannot see", detail)
    return Frame(rgb, depth, color_camera, alignment, valid, warning, exposure)


def validate_arrays(rgb: np.ndarray, depth: np.ndarray | None) -> None:
    """Refuse a Python caller's arguments unless they have the types that decoding gives."""
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise ValueError(f"colour is {_describe(rgb)}; expected a uint8 array of HxWx3, in RGB")
    check_size(rgb.shape[1], rgb.shape[0])
    if depth is None:
        return
    if not (
        isinstance(depth, np.ndarray)
        and depth.ndim >= 2
        and depth.shape[2:] in ((), (1,))
        and (depth.dtype.kind == "f" or (depth.dtype.kind, depth.itemsize) == ("u", 2))
    ):
        raise ValueError(
            f"depth is {_describe(depth)}; expected an HxW array of uint16 millimetres"
            " or float metres"
        )


def require_same_size(rgb: np.ndarray, depth: np.ndarray) -> None:
    """Refuse depth of another size than colour."""
    if depth.shape[:2] != rgb.shape[:2]:
        sizes = [f"{image.shape[1]}x{image.shape[0]}" for image in (rgb, depth)]
        raise ValueError(
            f"colour is {sizes[0]}, depth {sizes[1]}; expected depth aligned to colour"
        )


def _in_known_unit(depth: np.ndarray, setup: CameraSetup) -> tuple[np.ndarray, Diagnostic | None]:
    """Give uint16 millimetres or float32 metres, with a warning if the unit is doubtful."""
    depth, remedy = depth.reshape(depth.shape[:2]), setup.remedies.depth_scale
    if setup.depth_scale:
        metres = scaled(depth, setup.depth_scale)
        if setup.depth_scale > 1 and unit_error(metres):
            detail = (
                f"the depth scale is {setup.depth_scale:g}; expected metres per unit, such as 0.001"
            )
            raise UnusableFrame("Wrong depth unit", detail)
        return metres, None
    if not setup.metric:
        return depth, None
    if reason := unit_error(depth):
        raise UnusableFrame("Wrong depth unit", f"{reason}. {remedy}")
    if depth.dtype != np.uint16 and depth.dtype != np.float32:
        depth = to_metres(depth)
    if reason := unit_warning(depth):
        return depth, Diagnostic("Wrong depth unit", f"{reason}. {remedy}", is_error=False)
    return depth, None


def _calibration_error(
    setup: CameraSetup, color_camera: Calibration | None, rgb: np.ndarray
) -> str | None:
    for name, camera in (("colour", setup.color), ("depth", setup.depth)):
        if camera and (reason := calibration_error(camera)):
            return f"The {name} calibration ({camera}) cannot be right: {reason}."
    if setup.depth_to_color is not None and (reason := pose_error(setup.depth_to_color)):
        return f"The pose from depth to colour cannot be right: {reason}."
    if setup.color and not color_camera:
        size = f"{rgb.shape[1]}x{rgb.shape[0]}"
        return f"The colour calibration ({setup.color}) has another aspect ratio than {size}."
    return None


def _scaled_to(calibration: Calibration | None, image: np.ndarray) -> Calibration | None:
    """Scale a calibration to its image. One of another aspect ratio is stale, and is ignored."""
    if calibration is None:
        return None
    height, width = image.shape[:2]
    stretch = calibration.width * height / (calibration.height * width)
    return calibration.resized(width, height) if abs(stretch - 1) < _ASPECT_TOLERANCE else None


def _within_lens_model(depth: np.ndarray, camera: Calibration | None) -> np.ndarray:
    """Make holes of the pixels whose direction is not known, as in a very wide lens's corners."""
    lost = camera.pixels_without_ray() if camera else None
    return depth if lost is None else np.where(lost, depth.dtype.type(0), depth)


def _aligned(
    depth: np.ndarray,
    rgb: np.ndarray,
    color_camera: Calibration | None,
    depth_camera: Calibration | None,
    pose: np.ndarray | None,
) -> tuple[np.ndarray, str]:
    """Put depth on the colour image's pixels, and say what that took."""
    if color_camera and depth_camera:
        if pose is not None:
            register = _registration(color_camera, depth_camera, tuple(pose.flat))
            return register(_within_lens_model(depth, depth_camera)), "registered"
        if reason := misalignment(color_camera, depth_camera):
            raise ValueError(reason)
        if depth.shape != rgb.shape[:2]:  # one view at two resolutions
            size = rgb.shape[1::-1]
            return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT), "scaled"
    require_same_size(rgb, depth)
    return depth, Frame.alignment


@lru_cache(4)
def _registration(color: Calibration, depth: Calibration, pose: tuple[float, ...]) -> Registration:
    return Registration(color, depth, np.reshape(pose, (4, 4)))


def _describe(found: object) -> str:
    if isinstance(found, np.ndarray):
        return f"{found.dtype} of shape {found.shape}"
    return f"of type {type(found).__name__}"
