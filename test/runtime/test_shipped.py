"""What the shipped models must get right on real frames.

float32 gives the same labels on every processor, so it is held to each bound exactly. The default
precision (int8 or bfloat16) rounds differently with AVX2, AVX-512 and VNNI, and a changed rounding
flips the labels that are nearly tied: about 1.5% of a frame. It gets twice that as a margin.
"""

import numpy as np
import pytest

from urnet_ros import Segmenter
from urnet_ros.data.demo_frame import demo_frame
from urnet_ros.data.images import read_color, read_depth

ROUNDING_MARGIN = 0.03

# Bare floor in frames from a hand's width above it. All boxes here are model-labelled.
FLOORS = {
    0: np.s_[400:],
    1: np.s_[455:, 250:380],
    2: np.s_[310:350],
    5: np.s_[370:, :560],
    6: np.s_[320:],
    9: np.s_[430:, 100:],
}
DESK = np.s_[200:340, 100:430]  # Further right, the floor behind it comes into view.
DEMO_FLOOR, DEMO_SHELVES, DEMO_MOTORCYCLE = (
    np.s_[460:, :500],
    np.s_[:130, 560:],
    np.s_[180:330, 330:480],
)


@pytest.fixture(scope="module")
def exact():
    return Segmenter(backend="torch", device="cpu", precision="float32")


@pytest.fixture(params=["float32", "default"])
def segmenter_and_margin(request, exact, shipped):
    return (exact, 0) if request.param == "float32" else (shipped, ROUNDING_MARGIN)


def read(real_data, camera, name, depth_scale=1e-3):
    folder = real_data / "frames" / camera
    return read_color(folder / "color" / name), read_depth(folder / "depth" / name) * depth_scale


def low_frame(real_data, index):
    return read(real_data, "realsense_room_640x480", f"{index:06}.png")


def share(segmenter, labels, name):
    return (labels == segmenter.classes.index(name)).mean()


@pytest.mark.parametrize(
    ("model", "backend"),
    [("urnet-t", "auto"), *((x, "torch") for x in ("dinov2-s-224", "dinov2-s", "dinov2-b"))],
)
def test_the_demo_frame_is_labelled_rightly(model, backend):
    segmenter = Segmenter(model, backend=backend)
    frame = demo_frame()
    labels = segmenter(frame.rgb, frame.depth).labels
    assert share(segmenter, labels[DEMO_FLOOR], "floor") > 0.9
    assert share(segmenter, labels[DEMO_SHELVES], "shelves") > 0.2
    assert share(segmenter, labels[DEMO_MOTORCYCLE], "floor") < 0.05
    assert share(segmenter, labels[:150], "floor") < 0.05


@pytest.mark.parametrize("index", FLOORS)
def test_a_low_robots_floor_is_floor(segmenter_and_margin, real_data, index):
    segmenter, margin = segmenter_and_margin
    labels = segmenter(*low_frame(real_data, index)).labels
    assert share(segmenter, labels[FLOORS[index]], "floor") > 0.9 - margin


@pytest.mark.parametrize("name", ["1.png", "2.png"])
def test_a_near_desk_is_not_floor(segmenter_and_margin, real_data, name):
    segmenter, margin = segmenter_and_margin
    labels = segmenter(*read(real_data, "kinect_tum_desk", name, 0.0002)).labels
    assert share(segmenter, labels[DESK], "floor") < 0.02 + margin


def test_the_default_precision_holds_for_near_and_sparse_depth(shipped, exact, real_data):
    """Ranges that clip on such depth keep 84% of the labels; good ones keep 97%."""
    kept = np.random.default_rng(1).random((160, 160)).repeat(3, 0).repeat(4, 1) > 0.3
    frames = [(rgb, depth * kept) for rgb, depth in (low_frame(real_data, i) for i in FLOORS)]
    agreement = np.mean([shipped(*x).labels == exact(*x).labels for x in frames])
    assert agreement > 0.97 - ROUNDING_MARGIN
