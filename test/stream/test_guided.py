"""What the default stream gains on the default model alone, on a real frame."""

import numpy as np
import pytest

from urnet_ros import CameraStream, Segmenter
from urnet_ros.camera.frame import Frame
from urnet_ros.runtime.letterbox import Box
from urnet_ros.stream.edges import EdgeUpsampler
from urnet_ros.stream.thumbnail import Thumbnail

PLACE = np.s_[240:470, 20:200]


def noisy(room, seed):
    noise = np.random.default_rng(seed).normal(0, 4, room[0].shape)
    return np.clip(room[0] + noise, 0, 255).astype(np.uint8), room[1]


@pytest.fixture(scope="module")
def stream(shipped):
    return CameraStream(shipped)


def test_labels_are_steadier_and_nearer_to_the_accurate_models(stream, shipped, room):
    frames = [noisy(room, n) for n in range(22)]
    stream.reset()
    guided = np.array([stream(*x, n / 30).labels for n, x in enumerate(frames)])[-5:]
    alone = np.array([shipped(*x).labels for x in frames[-5:]])
    accurate = Segmenter("dinov2-s", backend="torch")(*room).labels
    assert not stream.warnings
    assert np.mean(guided[1:] != guided[:-1]) < 0.35 * np.mean(alone[1:] != alone[:-1])
    assert np.mean(guided == accurate) > np.mean(alone == accurate) + 0.03


def test_a_thing_is_labelled_in_its_first_frame_and_leaves_no_ghost(stream, shipped, room):
    rgb, depth = (image.copy() for image in room)
    rgb[PLACE], depth[PLACE] = room[0][:230, 460:], 1200
    floor = stream.classes.index("floor")

    def floor_share(result):
        return np.mean(result.labels[PLACE] == floor)

    stream.reset()
    before = [floor_share(stream(*room, n / 10)) for n in range(6)][-1]
    during = [floor_share(stream(rgb, depth, n / 10)) for n in range(6, 14)]
    after = floor_share(stream(*room, 1.4))
    assert before > 0.3
    assert during[0] < floor_share(shipped(rgb, depth)) + 0.03
    assert after > floor_share(shipped(*room)) - 0.05


@pytest.mark.parametrize("cue", ["colour", "depth"])
def test_a_boundary_moves_to_the_edge_in_the_image(cue):
    rgb, depth = np.full((240, 320, 3), 100, np.uint8), np.full((240, 320), 2000, np.uint16)
    if cue == "colour":
        rgb[:, 160:] = 200
    else:
        depth[:, 160:] = 1000
    fine = Thumbnail.of(Frame(rgb, depth), (60, 80))
    right = np.tile(np.clip(0.5 + (np.arange(40) - 21) / 8, 0, 1), (30, 1))  # 12 pixels too far
    upsample = EdgeUpsampler(fine, fine.halved(), Box.centred((240, 320), (120, 160)))
    labels = upsample(np.dstack([1 - right, right]).astype(np.float32), 1.0).labels
    assert np.abs(labels.argmax(1) - 160).max() <= 3
