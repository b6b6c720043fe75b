"""A room of known geometry, so that a lowered view can be compared with a true one."""

import pytest
import torch

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime.model_info import STRETCHED, Normalisation
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.augment.augmenter import Augmenter
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import pixel_centres, sample
from urnet_ros.training.augment.low_camera import LowCamera, add_reflections
from urnet_ros.training.recipe import Recipe

CPU = torch.device("cpu")
WALL, FLOOR, BOX, TABLE = range(4)
COUNT, FOCAL, HORIZON, CHEST = 16, 2.16, -0.4, 1.3
V, U = torch.meshgrid(pixel_centres(144, CPU), pixel_centres(192, CPU), indexing="ij")
FULL_GRID = torch.stack([U, V]).expand(COUNT, -1, -1, -1)


def render(camera_height):
    """Inverse depth and labels of a wall at 5 m, and a box 0.6 m tall at 2.5 m."""
    floor = ((V - HORIZON) / (FOCAL * camera_height)).expand(COUNT, 1, -1, -1)
    above_floor = camera_height - (V - HORIZON) * 2.5 / FOCAL
    box = ((U.abs() < 0.3) & (above_floor < 0.6)) / 2.5
    return torch.stack([torch.full_like(floor, 1 / 5), floor, box.expand_as(floor)]).max(0)


def random():
    return BatchRandom(0, COUNT, slice(None), CPU)


def augmented(inv_depth, labels, probability, rule=None):
    normalise = Normalise(rule or Normalisation())
    batch = {
        "rgb": torch.cat([(labels == i) * 255 for i in range(3)], 1),
        "depth": normalise.depth(torch.where(inv_depth > 0, 1 / inv_depth, 0)).half(),
        "labels": (labels + 1).byte(),
        "aspect": torch.full((COUNT, 1, 1, 1), 4 / 3),
    }
    settings = {"low_camera": probability, "rotate": 10}
    recipe = Recipe(steps=1, input_size=(96, 128), loss={"stride": 1}, augment=settings)
    return Augmenter(recipe, LabelSet.from_names(list("abc")), normalise)(batch, random())


@pytest.mark.parametrize("holes", [0, 0.3])
def test_the_view_is_that_of_a_lower_camera(holes):
    inv_depth, labels = render(CHEST)
    inv_depth = inv_depth * (random().uniform(0, 1, inv_depth.shape[1:]) >= holes)
    camera = LowCamera(inv_depth, labels, random())
    warp = camera.warp(FULL_GRID)
    true_inv_depth, true_labels = render(CHEST * camera.height)
    assert camera.possible.all()
    assert not camera.raised.any()
    assert warp.known.float().mean() > 0.9
    right = sample(labels, warp.grid, "nearest") == true_labels
    assert right[warp.known].float().mean() > 0.98
    assert ((warp.ground > 0) == (true_labels == FLOOR)).float().mean() > 0.98
    both = (warp.ground > 0) & (true_labels == FLOOR)
    torch.testing.assert_close(warp.ground[both], true_inv_depth[both], rtol=0.03, atol=0)


def test_an_object_without_depth_still_stands_on_the_floor():
    inv_depth, labels = render(CHEST)
    camera = LowCamera(inv_depth * (labels != BOX), labels, random())
    seen = sample(labels, camera.warp(FULL_GRID).grid, "nearest")
    assert (seen == BOX)[render(CHEST * camera.height)[1] == BOX].float().mean() > 0.85


def test_training_sees_a_near_floor_whose_colours_and_labels_agree():
    result = augmented(*render(CHEST), probability=1)
    labelled, target = result["target"].sum(1) > 0, result["target"].argmax(1)
    assert (result["rgb"].argmax(1) == target)[labelled].float().mean() > 0.99
    metres = (result["depth"][:, 0] * 0.6 + 0.9).exp()
    assert metres[target == FLOOR].quantile(0.1) < 0.8  # From chest height, none is within 2 m.
    assert metres[labelled & (target == WALL)].median() > 1.5


def test_a_box_is_reflected_in_the_floor_in_front_of_it():
    labels = render(0.3)[1]
    rgb, floor = (labels == BOX).float().expand(-1, 3, -1, -1), labels == FLOOR
    reflection = add_reflections(rgb, floor, random()) - rgb
    assert not (reflection * ~floor).any()
    assert reflection[..., (U.abs() < 0.25) & (V > -0.1) & (V < 0.1)].mean() > 0.05
    assert reflection[..., U.abs() > 0.5].max() < 1e-6


def test_a_table_keeps_its_far_edge():
    inv_depth, labels = render(CHEST)
    top = (V - HORIZON) / (FOCAL * 0.5)
    table = top > 1 / 1.5  # 0.5 m below the camera, and up to 1.5 m ahead
    camera = LowCamera(
        torch.where(table, top, inv_depth), torch.where(table, TABLE, labels), random()
    )
    warp = camera.warp(FULL_GRID)
    assert camera.raised.all()
    assert ((warp.ground > 0) == (top / camera.height > 1 / 1.5)).float().mean() > 0.97
    assert warp.ground[warp.ground > 0].min() > 1 / 1.8


@pytest.mark.parametrize("lack", ["slope", "depth", "labels"])
def test_a_sample_without_ground_is_not_lowered(lack):
    inv_depth, labels = render(CHEST)
    inv_depth = {"slope": torch.ones_like(inv_depth), "depth": inv_depth * 0}.get(lack, inv_depth)
    labels = torch.full_like(labels, -1) if lack == "labels" else labels
    assert not LowCamera(inv_depth, labels, random()).possible.any()
    assert all(x.isfinite().all() for x in augmented(inv_depth, labels, probability=1).values())


def test_depth_without_a_unit_keeps_its_view():
    views = (augmented(*render(CHEST), probability, STRETCHED) for probability in (0, 1))
    torch.testing.assert_close(*views)
