import cv2
import numpy as np
import pytest

from urnet_ros.data.layouts import open_dataset
from urnet_ros.training.loop import train
from urnet_ros.training.recipe import load_recipe

QUICK = {"input_size": [32, 48], "batch_size": 4, "steps": 2, "precision": "float32"}
QUICK["optimizer"] = {"name": "adamw"}  # At this size, Muon would take most of a step's time.
COLORS = np.array([(200, 60, 60), (60, 200, 60), (60, 60, 200)])


def draw_room(seed):
    """A wall, a floor and a box, each with its own colour and distance."""
    random = np.random.default_rng(seed)
    labels = np.zeros((64, 96), np.uint8)
    labels[random.integers(24, 44) :] = 1
    top, left = random.integers(0, 36), random.integers(0, 60)
    labels[top : top + 28, left : left + 36] = 2
    rgb = (COLORS[labels] + random.integers(-30, 30, (64, 96, 3))).astype(np.uint8)
    return rgb, np.array([4000, 2000, 1000], np.uint16)[labels], labels


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """A data set folder of 16 rooms. Class 0 is a real class, and no room has a door."""
    root = tmp_path_factory.mktemp("my rooms")
    for index in range(16):
        for name, image in zip(("color", "depth", "labels"), draw_room(index), strict=True):
            (root / name).mkdir(exist_ok=True)
            stored = image[..., ::-1] if name == "color" else image
            cv2.imwrite(str(root / name / f"{index:02}.png"), stored)
    (root / "classes.txt").write_text("wall\nfloor\nbox\ndoor\n")
    (root / "dataset.yaml").write_text("ignore_id: 255\n")
    return root


@pytest.fixture(scope="session")
def dataset(rooms):
    return open_dataset(rooms, "train")


@pytest.fixture(scope="session")
def quick():
    """A shipped recipe, cut down to a few small steps."""
    return lambda name, *overrides, **changes: load_recipe(name, overrides, **QUICK | changes)


@pytest.fixture(scope="session")
def trained(quick, dataset, tmp_path_factory):
    """A model that has learnt the rooms."""
    recipe = quick("supervised", "loss.stride=2", steps=40, input_size=[48, 72])
    return train(recipe, tmp_path_factory.mktemp("run"), dataset, validation=dataset)
