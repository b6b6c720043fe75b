"""What only the check's own result shows. Its verdicts are in test_check_everywhere.py."""

import numpy as np
import pytest

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup, Remedies
from urnet_ros.camera.check import UnusableFrame, check
from urnet_ros.camera.depth import to_metres

COLOR = Calibration(64, 48, 61.3, 61.3, 32, 24)
RGB = np.random.default_rng(0).integers(30, 220, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)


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


@pytest.mark.parametrize(
    ("convert", "scale"),
    [
        (lambda mm: mm * 5, "0.0002"),
        (lambda mm: mm * 10, "0.0001"),
        (lambda mm: mm // 1000, "1"),
        (lambda mm: mm.astype(np.float32) / 1e6, "1000"),
    ],
    ids=["TUM", "tenths of a millimetre", "whole metres", "divided twice"],
)
def test_depth_that_no_room_fits_is_questioned_with_a_scale_that_fits(convert, scale):
    odd = convert(np.tile(np.linspace(1000, 3400, 64).astype(np.uint16), (48, 1)))
    assert f"A depth scale of {scale} " in check(RGB, odd, CameraSetup()).warning.detail
    frame = check(RGB, odd, CameraSetup(depth_scale=float(scale)))
    assert frame.warning is None
    assert np.median(frame.depth) == pytest.approx(2.2, abs=0.25)


@pytest.mark.parametrize("scale", [0, 0.0002])
def test_the_largest_16_bit_value_is_a_hole(scale):
    saturated = depth()
    saturated[:12] = 65535
    frame = check(RGB, saturated, CameraSetup(depth_scale=scale))
    assert frame.valid_depth == pytest.approx(0.75, abs=0.1)
    assert not to_metres(frame.depth)[:12].any()


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (Calibration(64, 48, 0.96, 1.28, 0.5, 0.5), "must be in pixels"),
        (Calibration(64, 48, 46, 61, 32, 24), "not square"),
        (Calibration(64, 48, 61, 61, 0, 0), "transposed"),
        (Calibration(128, 72, 90, 90, 64, 36), "another aspect ratio"),
    ],
)
def test_a_calibration_that_cannot_be_right_is_named_and_not_used(camera, cause):
    frame = check(RGB, depth(), CameraSetup(camera))
    assert frame.calibration is None
    assert frame.warning.title == "Bad calibration" and cause in frame.warning.detail


def pose(x=0.015, rotation=((1, 0, 0), (0, 1, 0), (0, 0, 1))):
    return np.vstack([np.column_stack([rotation, (x, 0, 0)]), (0, 0, 0, 1)])


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (pose(15), "millimetres"),
        (pose().T, "transposed"),
        (pose(rotation=2 * np.eye(3)), "no rotation"),
        (pose(rotation=((0, 0, 1), (-1, 0, 0), (0, -1, 0))), "optical frames"),
    ],
)
def test_a_pose_that_cannot_be_right_is_refused(wrong, cause):
    setup = CameraSetup(COLOR, Calibration(64, 48, 40, 40, 32, 24), depth_to_color=wrong)
    with pytest.raises(UnusableFrame, match=f"Bad calibration.*{cause}"):
        check(RGB, depth(), setup)


@pytest.mark.parametrize(
    "lens",
    [
        Calibration(64, 48, 21.6, 21.6, 32, 24, "", (-0.007, 0.043, -0.041, 0.0077), fisheye=True),
        Calibration(64, 48, 40, 40, 32, 24, distortion=(-0.3, 0, 0, 0)),
    ],
)
def test_pixels_beyond_the_lens_model_are_holes(lens):
    checked = check(RGB, depth(), CameraSetup(lens)).depth
    assert checked[0, 0] == 0 and checked[12:36, 16:48].all()
    assert np.abs(lens.rays()).max() < 10


def test_a_calibration_may_be_made_of_numpys_numbers_and_lists():
    made = Calibration(*np.array([64, 48]), *np.float64([61, 62, 32, 24]), distortion=[0.0] * 5)
    assert made == Calibration(64, 48, 61, 62, 32, 24, distortion=(0,) * 5)
    assert made.rays()[0].dtype == np.float32
