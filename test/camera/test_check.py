from types import SimpleNamespace

import numpy as np
import pytest

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.check import UnusableFrame, take_in
from urnet_ros.camera.pairing import Pair
from urnet_ros.stream.outputs import image_fields

COLOR = Calibration(64, 48, 61.3, 61.3, 32, 24)


def pair(value=1500, dtype=np.uint16, size=(48, 64)):
    depth = image_fields(np.full(size, value, dtype), "16UC1" if dtype == np.uint16 else "32FC1")
    color = image_fields(np.zeros((48, 64, 3), np.uint8), "rgb8")
    return Pair(SimpleNamespace(**color), SimpleNamespace(**depth))


def test_a_sound_frame_passes():
    assert take_in(pair(), COLOR, COLOR)[2:] == (COLOR, 1, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pair(size=(48, 85)),), "Unaligned depth: colour is 64x48, depth 85x48"),
        ((pair(), COLOR, Calibration(64, 48, 39, 39, 32, 24)), "Unaligned depth: .*calibrations"),
        ((pair(2000, np.float32),), "Wrong depth unit: .*millimetres"),
        ((Pair(*pair()[::-1]),), "Frame dropped: .*16UC1"),
    ],
)
def test_a_frame_whose_labels_would_be_wrong_is_refused(arguments, message):
    with pytest.raises(UnusableFrame, match=message):
        take_in(*arguments)


@pytest.mark.parametrize(
    ("value", "title"), [(0, "Depth is mostly holes"), (3, "Wrong depth unit")]
)
def test_doubtful_depth_gives_a_warning(value, title):
    assert take_in(pair(value)).warning.title == title


def test_a_scale_gives_metres():
    assert take_in(pair(10_000), depth_scale=0.0002).depth == pytest.approx(2)


def test_a_calibration_from_before_a_change_of_shape_is_not_used():
    wide = Calibration(128, 72, 90, 90, 64, 36)
    assert take_in(pair(), wide, COLOR).calibration is None
    assert take_in(pair(), COLOR, wide).calibration == COLOR
