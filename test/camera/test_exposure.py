"""A camera that cannot see, and cameras that only look as if they could not."""

import cv2
import numpy as np
import pytest

from urnet_ros import CameraStream
from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import check
from urnet_ros.camera.exposure import assess_exposure
from urnet_ros.data.images import read_color

SHAPE = (480, 640, 3)
RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = np.mgrid[:480, :640, :1][:2]
VIGNETTE = 1 - ((COLUMNS - 320) ** 2 + (ROWS - 240) ** 2) / 400**2


def noisy(image):
    return np.clip(image + RANDOM.normal(0, 2, SHAPE), 0, 255).astype(np.uint8)


BLIND = {
    "a light leak": noisy(4 + 25 * np.exp(-COLUMNS / 120)),
    "a finger": noisy((40, 5, 5) + VIGNETTE * (50, 8, 5)),
    "dark and uneven": noisy(3 + 8 * VIGNETTE),
    "glare": noisy(235 + 25 * VIGNETTE),
    "covered": RANDOM.integers(0, 12, SHAPE, np.uint8),
    "covered, at high gain": RANDOM.integers(0, 200, SHAPE, np.uint8),
    "black": np.zeros(SHAPE, np.uint8),
    "white": np.full(SHAPE, 255, np.uint8),
    "an empty YUV buffer": np.full(SHAPE, (0, 135, 0), np.uint8),
}


@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize("name", BLIND)
def test_a_blind_camera_gives_no_labels_and_recovers(reference, room, name, has_depth, caplog):
    stream = CameraStream(reference)
    scene = stream(BLIND[name], room[1] * has_depth, 0)
    assert (scene.labels == 255).all() and not scene.confidence.any()
    assert "Camera cannot see" in caplog.text
    assert 255 not in stream(*room, 0.1).labels


@pytest.mark.parametrize("edge", [320, 480])
def test_of_a_partly_covered_image_the_rest_is_labelled(reference, room, edge):
    rgb = room[0].copy()
    rgb[:, :edge] = BLIND["covered"][:, :edge]
    labels = CameraStream(reference)(rgb, room[1]).labels
    assert (labels[:, :edge] == 255).all()
    assert (labels[:, edge:] == 255).mean() < 0.05


def test_a_blank_wall_and_a_grey_camera_can_see(room):
    wall = RANDOM.normal(170, 2, SHAPE).astype(np.uint8)
    slanted = np.tile(1000 / np.linspace(0.8, 1.2, 640), (480, 1)).astype(np.uint16)
    assert check(wall, slanted, CameraSetup()).warning is None
    assert assess_exposure(noisy(150 + 40 * VIGNETTE), slanted * 0).blind is None
    assert check(room[0][..., [1, 1, 1]], room[1], CameraSetup()).warning is None


def test_tape_over_the_lens_is_no_wall_where_depth_shows_a_room(room):
    assert assess_exposure(noisy(150 + 40 * VIGNETTE), room[1]).blind.all()


def test_a_frame_without_depth_still_logs_why_it_is_unlabelled(reference, caplog):
    CameraStream(reference)(BLIND["black"])
    assert "Camera cannot see" in caplog.text


def test_a_dim_room_gets_nearly_the_labels_of_a_bright_one(shipped, room):
    stream = CameraStream(shipped, guide="none")
    dim, bright = stream(cv2.convertScaleAbs(room[0], alpha=0.08), room[1]), shipped(*room)
    floor = bright.labels == stream.classes.index("floor")
    assert 255 not in dim.labels
    assert np.mean(dim.labels[floor] == bright.labels[floor]) > 0.9
    assert np.mean(dim.labels == bright.labels) > 0.75


def test_no_real_frame_is_blind_even_without_depth(real_data):
    paths = [*real_data.glob("frames/*/color/*"), *real_data.glob("robots/rgb/*")]
    assert len(paths) > 50
    for path in paths:
        rgb = read_color(path)
        assert assess_exposure(rgb, np.zeros(rgb.shape[:2], np.uint16)).blind is None, path
