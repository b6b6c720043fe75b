"""What only the check's own result shows. Its verdicts are in test_check_everywhere.py."""

import numpy as np
import pytest

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup, Remedies
from urnet_ros.camera.check import UnusableFrame, check

COLOR = Calibration(64, 48, 61.3, 61.3, 32, 24)
RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def depth(value=1500, size=(48, 64)):
    return np.full(size, value, np.uint16)


def test_a_sound_frame_passes_uncopied():
    millimetres = depth()
    frame = check(RGB, millimetres, CameraSetup(COLOR, COLOR))
    assert (frame.calibration, frame.valid_depth, frame.warning) == (COLOR, 1, None)
    assert frame.rgb is RGB and np.shares_memory(frame.depth, millimetres)


def test_a_refusal_ends_with_the_interfaces_remedy():
    with pytest.raises(UnusableFrame, match="colour is 64x48, depth 85x48.*Do this$"):
        check(RGB, depth(size=(48, 85)), CameraSetup(remedies=Remedies(alignment="Do this")))


@pytest.mark.parametrize(
    ("value", "title"), [(0, "Depth is mostly holes"), (3, "Wrong depth unit")]
)
def test_doubtful_depth_gives_a_warning(value, title):
    assert check(RGB, depth(value), CameraSetup()).warning.title == title


def test_a_near_scene_that_happens_to_end_at_255_mm_is_no_picture():
    near = np.tile(np.linspace(90, 255, 64).astype(np.uint16), (48, 1))
    near[:4] = 0
    assert check(RGB, near, CameraSetup()).warning is None


def test_a_calibration_is_scaled_to_the_frame_unless_it_has_another_shape():
    assert check(RGB, depth(), CameraSetup(COLOR.resized(128, 96))).calibration == COLOR
    assert (
        check(RGB, depth(), CameraSetup(Calibration(128, 72, 90, 90, 64, 36))).calibration is None
    )


@pytest.mark.parametrize(
    "readings",
    [
        np.uint16([0] * 62 + [30_000, 65535]),
        np.uint16([0, *range(16_000, 47_000, 500), 65535]),
        np.float32([0, *np.linspace(0.1, 1, 63)]),
    ],
    ids=["covered", "outdoors", "clipped at a metre"],
)
def test_a_camera_that_reaches_a_pictures_white_level_is_no_picture(readings):
    assert check(RGB, np.tile(readings, (48, 1)), CameraSetup()).depth.shape == (48, 64)
