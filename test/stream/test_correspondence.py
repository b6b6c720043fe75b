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
    assert not warning_for([room] * 60)
    assert not warning_for([(room[0], np.zeros_like(room[1]))] * 3)


@pytest.mark.parametrize(
    "fault",
    [
        lambda depth: np.roll(depth, 60, axis=1),
        lambda depth: cv2.resize(depth[60:-60, 80:-80], (640, 480), interpolation=0),
    ],
    ids=["from another moment", "from another lens"],
)
def test_depth_that_shows_something_else_is_noticed(room, fault):
    assert "edges in depth are not where" in warning_for([(room[0], fault(room[1]))] * 60)


@pytest.mark.parametrize(("axes", "how"), [(1, "mirrored,"), ((0, 1), "upside down")])
def test_flipped_depth_is_named_on_the_first_frame(axes, how):
    rgb, depth = np.full((480, 640, 3), 200, np.uint8), np.full((480, 640), 3000, np.uint16)
    for box in (np.s_[80:300, 90:200], np.s_[250:400, 330:420]):
        rgb[box], depth[box] = 60, 1500
    assert f"depth is {how}" in warning_for([(rgb, np.flip(depth, axes))])


def test_a_stream_that_repeats_one_image_is_named(room):
    rgb, depth = room
    assert "depth repeats one image" in warning_for([room, (np.roll(rgb, 80, 1), depth)])
    assert "colour repeats one image" in warning_for([room, (rgb, np.roll(depth, 200, 0))])
