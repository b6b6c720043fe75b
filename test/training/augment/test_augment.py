from dataclasses import replace

import pytest
import torch

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.augment.augmenter import Augmenter
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.sensor_noise import degrade_depth
from urnet_ros.training.loading.file_samples import FileSamples
from urnet_ros.training.recipe import Augment, Recipe

CPU = torch.device("cpu")
NORMALISE = Normalise(Normalisation())


def augmented(dataset, size=(64, 96), **settings):
    batch = next(FileSamples(dataset, (64, 96), NORMALISE, CPU).batches([torch.arange(16)]))
    recipe = Recipe(steps=1, input_size=size, loss={"stride": 1}, augment={"flip": 0} | settings)
    return batch, Augmenter(recipe, dataset.label_set, NORMALISE)(
        batch, BatchRandom(0, 16, slice(None), CPU)
    )


def test_without_augmentation_the_network_sees_the_sample(dataset):
    batch, result = augmented(dataset)
    close = {"atol": 1e-3, "rtol": 0}
    torch.testing.assert_close(result["rgb"], NORMALISE.color(batch["rgb"].float()), **close)
    torch.testing.assert_close(result["depth"], batch["depth"].float(), **close)
    assert torch.equal(result["target"].argmax(1) + 1, batch["labels"][:, 0].long())


def test_labels_follow_the_colours_through_every_transform(dataset):
    transforms = {
        "flip": 0.5,
        "zoom": (0.6, 1.6),
        "rotate": 20,
        "tilt": 0.2,
        "wide": 0.5,
        "cutmix": 1,
    }
    _, result = augmented(dataset, **transforms)
    labelled = result["target"].sum(1) > 0
    seen = (result["rgb"] / NORMALISE.scale + NORMALISE.mean).argmax(1)  # a class has one channel
    assert 0.5 < labelled.float().mean() < 1
    assert (seen == result["target"].argmax(1))[labelled].float().mean() > 0.99
    assert not result["rgb"].movedim(1, -1)[~labelled].any()


def test_zooming_in_brings_things_nearer(dataset):
    _, result = augmented(dataset, zoom=(2, 2))
    metres = (result["depth"][:, 0] * 0.6 + 0.9).exp()
    assert metres[result["target"][:, 2] == 1].median() == pytest.approx(0.5, abs=0.01)


def test_a_crop_keeps_the_scale_and_the_depth(dataset):
    batch, result = augmented(dataset, crop=0.5)
    assert result["rgb"].shape == (16, 3, 32, 48)
    assert result["target"][:, 2].sum((1, 2)).max() == pytest.approx(28 * 36, rel=0.25)
    assert result["depth"].min() == pytest.approx(batch["depth"].min().item(), abs=1e-3)


def test_another_shape_is_padded_not_stretched(dataset):
    _, result = augmented(dataset, size=(96, 96))
    assert result["target"].sum((1, 2, 3)).tolist() == pytest.approx([64 * 96] * 16, rel=0.02)


def test_an_unlabelled_pixel_has_no_target(dataset):
    def read(name):
        sample = dataset.read(name)
        sample.labels[:10] = 255
        return sample

    _, result = augmented(replace(dataset, read=read))
    assert result["target"].sum(1).mean((0, 2)).tolist() == [0] * 10 + [1] * 54


def test_holes_take_some_depth_away_and_change_no_other(dataset):
    _, whole = augmented(dataset)
    _, holed = augmented(dataset, holes=1)
    kept = holed["depth"] != 0
    assert 0.5 < kept.float().mean() < 0.99
    assert torch.equal(holed["depth"][kept], whole["depth"][kept])


@pytest.mark.parametrize("metres", [0.3, 0.5, 2.5])
def test_holes_leave_a_near_scene_most_of_its_depth(metres):
    depth = NORMALISE.depth(torch.linspace(0.9, 1.1, 48).expand(64, 1, 36, 48) * metres)
    kept = degrade_depth(depth, Augment(holes=1), BatchRandom(0, 64, slice(None), CPU)) != 0
    assert kept.float().mean() > 0.55
    assert kept.float().mean((1, 2, 3)).min() > 0.1


def test_a_wider_lens_shows_the_same_image_nearer(dataset):
    _, plain = augmented(dataset)
    _, wide = augmented(dataset, focal=(0.5, 0.5))
    assert torch.equal(plain["rgb"], wide["rgb"])
    ratio = NORMALISE.inverse_depth(plain["depth"]) / NORMALISE.inverse_depth(wide["depth"])
    assert ratio.mean() == pytest.approx(0.5, abs=0.01)


def test_darkness_takes_colour_only_from_images_that_keep_their_depth(dataset):
    _, result = augmented(dataset, no_color=1, no_depth=0.5)
    is_dark = (result["rgb"] / NORMALISE.scale + NORMALISE.mean).mean((1, 2, 3)) < 15
    assert 0 < is_dark.sum() < 16
    assert torch.equal(is_dark, result["depth"].flatten(1).any(1))


def test_a_view_of_legs_cuts_people_at_the_top_of_the_image(dataset):
    people = replace(dataset, label_set=LabelSet.from_names(["wall", "floor", "person", "door"]))
    _, result = augmented(people, legs=1)
    assert result["target"][:, 2, 0].any(1).all()
    assert not result["target"][:, 2, -1].any(1).all()
    assert torch.equal(augmented(dataset, legs=1)[1]["rgb"], augmented(dataset)[1]["rgb"])
