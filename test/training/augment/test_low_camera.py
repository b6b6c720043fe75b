"""A room of known geometry, so that a lowered view can be compared with a true one."""

import pytest
import torch

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime.normalise import STRETCHED, Normalisation, Normalise
from urnet_ros.training.augment.augmenter import Augmenter
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import centres, sample
from urnet_ros.training.augment.low_camera import LowCamera, add_gloss
from urnet_ros.training.recipe import Recipe

CPU = torch.device("cpu")
WALL, FLOOR, BOX, TABLE = range(4)
COUNT, FOCAL, HORIZON, CHEST = 16, 2.16, -0.4, 1.3
V, U = torch.meshgrid(centres(144, CPU), centres(192, CPU), indexing="ij")
EVERYWHERE = torch.stack([U, V]).expand(COUNT, -1, -1, -1)


def render(camera_height):
    """Nearness and labels of a wall at 5 m, and a box 0.6 m tall at 2.5 m."""
    floor = ((V - HORIZON) / (FOCAL * camera_height)).expand(COUNT, 1, -1, -1)
    above_floor = camera_height - (V - HORIZON) * 2.5 / FOCAL
    box = ((U.abs() < 0.3) & (above_floor < 0.6)) / 2.5
    return torch.stack([torch.full_like(floor, 1 / 5), floor, box.expand_as(floor)]).max(0)


def random():
    return BatchRandom(0, COUNT, slice(None), CPU)


def augmented(nearness, labels, chance, rule=None):
    normalise = Normalise(rule or Normalisation())
    batch = {
        "rgb": torch.cat([(labels == i) * 255 for i in range(3)], 1),
        "depth": normalise.depth(torch.where(nearness > 0, 1 / nearness, 0)).half(),
        "labels": (labels + 1).byte(),
        "aspect": torch.full((COUNT, 1, 1, 1), 4 / 3),
    }
    settings = {"low_camera": chance, "rotate": 10}
    recipe = Recipe(steps=1, input_size=(96, 128), loss={"stride": 1}, augment=settings)
    return Augmenter(recipe, LabelSet.from_names(list("abc")), normalise)(batch, random())


@pytest.mark.parametrize("holes", [0, 0.3])
def test_the_view_is_that_of_a_lower_camera(holes):
    nearness, labels = render(CHEST)
    nearness = nearness * (random().between(0, 1, nearness.shape[1:]) >= holes)
    camera = LowCamera(nearness, labels, random())
    sight = camera.look(EVERYWHERE)
    true_nearness, true_labels = render(CHEST * camera.height)
    assert camera.possible.all()
    assert not camera.raised.any()
    assert sight.known.float().mean() > 0.9
    right = sample(labels, sight.grid, "nearest") == true_labels
    assert right[sight.known].float().mean() > 0.98
    assert ((sight.ground > 0) == (true_labels == FLOOR)).float().mean() > 0.98
    both = (sight.ground > 0) & (true_labels == FLOOR)
    torch.testing.assert_close(sight.ground[both], true_nearness[both], rtol=0.03, atol=0)


def test_a_thing_without_depth_still_stands_on_the_floor():
    nearness, labels = render(CHEST)
    camera = LowCamera(nearness * (labels != BOX), labels, random())
    seen = sample(labels, camera.look(EVERYWHERE).grid, "nearest")
    assert (seen == BOX)[render(CHEST * camera.height)[1] == BOX].float().mean() > 0.85


def test_training_sees_a_near_floor_whose_colours_and_labels_agree():
    result = augmented(*render(CHEST), chance=1)
    labelled, target = result["target"].sum(1) > 0, result["target"].argmax(1)
    assert (result["rgb"].argmax(1) == target)[labelled].float().mean() > 0.99
    metres = (result["depth"][:, 0] * 0.6 + 0.9).exp()
    assert metres[target == FLOOR].quantile(0.1) < 0.8  # From chest height, none is within 2 m.
    assert metres[labelled & (target == WALL)].median() > 1.5


def test_gloss_mirrors_a_box_in_the_floor_before_it():
    labels = render(0.3)[1]
    rgb, floor = (labels == BOX).float().expand(-1, 3, -1, -1), labels == FLOOR
    shine = add_gloss(rgb, floor, random()) - rgb
    assert not (shine * ~floor).any()
    assert shine[..., (U.abs() < 0.25) & (V > -0.1) & (V < 0.1)].mean() > 0.05
    assert shine[..., U.abs() > 0.5].max() < 1e-6


def test_a_table_keeps_its_far_edge():
    nearness, labels = render(CHEST)
    top = (V - HORIZON) / (FOCAL * 0.5)
    table = top > 1 / 1.5  # 0.5 m below the camera, and up to 1.5 m ahead
    camera = LowCamera(
        torch.where(table, top, nearness), torch.where(table, TABLE, labels), random()
    )
    sight = camera.look(EVERYWHERE)
    assert camera.raised.all()
    assert ((sight.ground > 0) == (top / camera.height > 1 / 1.5)).float().mean() > 0.97
    assert sight.ground[sight.ground > 0].min() > 1 / 1.8


@pytest.mark.parametrize("lack", ["slope", "depth", "labels"])
def test_a_sample_without_ground_is_not_lowered(lack):
    nearness, labels = render(CHEST)
    nearness = {"slope": torch.ones_like(nearness), "depth": nearness * 0}.get(lack, nearness)
    labels = torch.full_like(labels, -1) if lack == "labels" else labels
    assert not LowCamera(nearness, labels, random()).possible.any()
    assert all(x.isfinite().all() for x in augmented(nearness, labels, chance=1).values())


def test_depth_without_a_unit_keeps_its_view():
    views = (augmented(*render(CHEST), chance, STRETCHED) for chance in (0, 1))
    torch.testing.assert_close(*views)
