import numpy as np
import pytest

from urnet_ros import CameraStream
from urnet_ros.stream.orientation import rotated


def mounted(frame, rotation):
    """What a camera gives whose image has to be turned by `rotation`."""
    return [rotated(image, -rotation) for image in frame]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_gets_the_upright_labels_in_its_own_pixels(shipped, room, rotation):
    stream, upright = CameraStream(shipped, guide="none", rotation=rotation), shipped(*room)
    scene = stream(*mounted(room, rotation), 0)
    np.testing.assert_array_equal(scene.labels, np.rot90(upright.labels, rotation // 90))
    np.testing.assert_array_equal(scene.confidence, np.rot90(upright.confidence, rotation // 90))
    assert not stream.warnings


@pytest.mark.parametrize(("true", "stated"), [(180, 0), (90, 270), (0, 180)])
def test_a_wrong_rotation_is_noticed_and_the_right_one_suggested(shipped, room, true, stated):
    stream = CameraStream(shipped, guide="none", rotation=stated)
    stream(*mounted(room, true), 0)
    assert [(x.title, x.detail.split(". ")[-1]) for x in stream.warnings] == [
        ("Camera is rotated", f"Set rotation to {true}.")
    ]


def test_another_angle_is_refused(reference):
    with pytest.raises(ValueError, match="rotation.*0, 90, 180"):
        CameraStream(reference, rotation=45)


def test_one_grey_view_is_no_evidence(shipped, room):
    stream = CameraStream(shipped, guide="none")
    stream(*mounted((room[0][..., [1, 1, 1]], room[1]), 180), 0)
    assert not stream.warnings
