import cv2
import numpy as np
import pytest

from urnet_ros.camera.frame import Frame
from urnet_ros.stream.correspondence import CorrespondenceCheck


def warning_for(frames):
    check = CorrespondenceCheck()
    for rgb, depth in frames:
        check.add(Frame(np.ascontiguousarray(rgb), np.ascontiguousarray(depth)))
    return str(check.warning or "")


def test_a_sound_camera_gives_no_warning(room):
    assert not warning_for([room] * 3)
    assert not warning_for([(room[0], np.zeros_like(room[1]))] * 3)


@pytest.mark.parametrize(
    "fault",
    [
        np.fliplr,
        np.flipud,
        lambda depth: np.roll(depth, 60, axis=1),
        lambda depth: cv2.resize(depth[60:-60, 80:-80], (640, 480), interpolation=0),
    ],
    ids=["mirrored", "upside down", "from another moment", "from another lens"],
)
def test_depth_that_shows_something_else_is_noticed(room, fault):
    assert "edges in depth are not where" in warning_for([(room[0], fault(room[1]))] * 3)


def test_a_stream_that_repeats_one_image_is_named(room):
    rgb, depth = room
    assert "depth repeats one image" in warning_for([room, (np.roll(rgb, 80, 1), depth)])
    assert "colour repeats one image" in warning_for([room, (rgb, np.roll(depth, 200, 0))])
