from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from urnet_ros.camera.calibration import Calibration, misalignment
from urnet_ros.camera.camera_options import CameraOptions
from urnet_ros.camera.registration import Registration

COLOR = Calibration(160, 120, 150, 150, 79.5, 59.5)
WIDE = Calibration(160, 120, 96, 96, 82, 61)


def camera_info(fx=600.0, binning=0, roi=(0, 0, 0, 0)):
    return SimpleNamespace(
        header=SimpleNamespace(frame_id="camera"),
        width=640,
        height=480,
        k=[fx, 0, 319.5, 0, fx, 239.5, 0, 0, 1],
        d=[],
        distortion_model="",
        binning_x=binning,
        binning_y=binning,
        roi=SimpleNamespace(
            **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
        ),
    )


def pose(x=0.0, yaw=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[0, 3] = cv2.Rodrigues(np.array([0, yaw, 0]))[0], x
    return matrix


def test_binning_and_region_are_applied():
    assert Calibration.from_camera_info(camera_info(binning=4)) == replace(COLOR, frame_id="camera")
    cropped = Calibration.from_camera_info(camera_info(roi=(100, 40, 320, 240)))
    assert (cropped.width, cropped.fx, cropped.cx, cropped.cy) == (320, 600, 219.5, 199.5)


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(ValueError, match="not calibrated"):
        Calibration.from_camera_info(camera_info(fx=0))


def test_alignment_allows_another_resolution_but_not_another_view():
    assert misalignment(COLOR, COLOR.resized(80, 60)) is None
    assert "focal length 96" in misalignment(COLOR, WIDE)
    assert misalignment(COLOR, replace(COLOR, cx=90)) is not None


def test_a_near_box_lands_where_geometry_puts_it_and_hides_the_wall():
    depth = np.full((120, 160), 4000, np.uint16)
    depth[51:72, 72:93] = 1000
    registered = Registration(COLOR, WIDE, pose(x=0.1))(depth)
    rows, columns = np.nonzero(np.isclose(registered, 1))
    assert (columns.mean(), rows.mean()) == pytest.approx((79.5 + 15, 59.5), abs=0.6)
    assert len(rows) == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    assert np.ptp(columns) + 1 == pytest.approx(21 * 150 / 96, abs=1.5)
    assert (registered[:40] > 0).all()  # no false holes, though colour has more pixels there
    assert registered[60, 72] == 0  # the wall that only the colour camera sees


@pytest.mark.skipif(not hasattr(cv2, "registerDepth"), reason="needs OpenCV 5")
def test_registration_agrees_with_opencv():
    color = replace(COLOR, distortion=(0.1, -0.05, 0, 0, 0))
    slope = np.add.outer(np.linspace(1, 2, 120), np.linspace(0, 1, 160)).astype(np.float32)
    moved = pose(x=0.05, yaw=0.03)
    theirs = cv2.registerDepth(
        WIDE.matrix, color.matrix, np.array(color.distortion), moved, slope, (160, 120)
    )
    ours = Registration(color, WIDE, moved)(slope)
    both = (theirs > 0) & (ours > 0)
    assert both.mean() > 0.3
    assert np.abs(ours - theirs)[both].max() < 0.02


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        ("/direct/image_raw", (600, 319.5, (-0.3,))),
        ("/camera/image_rect_color", (450, 300, ())),
        ("/zed/rgb/color/rect/image", (450, 300, ())),
    ],
)
def test_rectified_images_take_the_projection_matrix(topic, expected):
    info = camera_info()
    info.p = [450, 0, 300, 0, 0, 450, 239.5, 0, 0, 0, 1, 0]
    info.distortion_model, info.d = "plumb_bob", [-0.3]
    camera = Calibration.from_camera_info(info, CameraOptions().is_rectified(topic))
    assert (camera.fx, camera.cx, camera.distortion) == expected


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", [-0.28, 0.07, 2e-4, 2e-5, 0]),
        ("rational_polynomial", [0.48, -2.6, 5e-4, -2e-4, 1.5, 0.36, -2.45, 1.43]),
        ("equidistant", [-0.01, 0.04, -0.04, 0.008]),
    ],
)
def test_rays_follow_the_lens_to_within_a_millimetre_at_two_metres(model, distortion):
    info = camera_info(fx=460)
    info.distortion_model, info.d = model, distortion
    camera = Calibration.from_camera_info(info)
    points = np.dstack([*camera.rays(), np.ones((480, 640))])[::479, ::71].reshape(-1, 1, 3)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(points, np.zeros(3), np.zeros(3), camera.matrix, np.array(distortion))[0]
    expected = np.dstack(np.meshgrid(np.arange(640), np.arange(480)))[::479, ::71]
    assert np.abs(pixels.reshape(expected.shape) - expected).max() * 2000 / 460 < 1


def test_a_lens_model_that_is_not_known_is_named():
    info = camera_info()
    info.distortion_model, info.d = "double_sphere", [0.1, 0.5]
    with pytest.raises(ValueError, match="'double_sphere' is not supported"):
        Calibration.from_camera_info(info)
