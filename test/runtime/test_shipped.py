"""What the shipped urnet-t must get right on real frames, through the default path."""

import numpy as np
import pytest

from urnet_ros import Segmenter
from urnet_ros.data.images import read_color, read_depth

# Bare floor in frames from a hand's width above it. The boxes are model-labelled.
FLOORS = {
    0: np.s_[400:],
    1: np.s_[455:, 250:380],
    2: np.s_[310:350],
    5: np.s_[370:, :560],
    6: np.s_[320:],
    9: np.s_[430:, 100:],
}


@pytest.fixture(scope="module")
def segmenter(real_data):
    return Segmenter()


def read(real_data, camera, name, depth_scale=None):
    folder = real_data / "frames" / camera
    return read_color(folder / "color" / name), read_depth(folder / "depth" / name, depth_scale)


def low_frame(real_data, index):
    return read(real_data, "realsense_room_640x480", f"{index:06}.png")


@pytest.mark.parametrize("index", FLOORS)
def test_a_low_robots_floor_is_floor(segmenter, real_data, index):
    labels = segmenter(*low_frame(real_data, index)).labels
    assert (labels[FLOORS[index]] == segmenter.classes.index("floor")).mean() > 0.9


@pytest.mark.parametrize("name", ["1.png", "2.png"])
def test_a_near_desk_is_not_floor(segmenter, real_data, name):
    labels = segmenter(*read(real_data, "kinect_tum_desk", name, 0.0002)).labels
    assert (labels[200:340, 100:540] == segmenter.classes.index("floor")).mean() < 0.05


def test_the_default_precision_holds_for_near_and_sparse_depth(segmenter, real_data):
    exact = Segmenter(backend="torch", precision="float32")
    kept = np.random.default_rng(1).random((160, 160)).repeat(3, 0).repeat(4, 1) > 0.3
    frames = [(rgb, depth * kept) for rgb, depth in (low_frame(real_data, i) for i in FLOORS)]
    assert np.mean([segmenter(*x).labels == exact(*x).labels for x in frames]) > 0.95
