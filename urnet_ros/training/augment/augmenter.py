"""Batched augmentation on the device: from loaded samples to network inputs and targets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.nets.layers import resize
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import pixel_centres, sample
from urnet_ros.training.augment.legs import Legs, find_legs
from urnet_ros.training.augment.low_camera import LowCamera, add_reflections
from urnet_ros.training.augment.sensor_noise import color_jitter, darken, degrade_depth
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.recipe import Recipe

_FEATURE_STRIDE = 16
_ENOUGH_DEPTH = 0.3  # the share of an image that must have depth, for it to be labelled in the dark


class RandomView:
    """A random geometric transform of each sample, as a sampling grid over the source image."""

    def __init__(
        self,
        aspect: Tensor,
        camera: LowCamera | None,
        legs: Legs | None,
        recipe: Recipe,
        random: BatchRandom,
    ) -> None:
        settings, (height, width) = recipe.augment, recipe.crop_size
        ratio = width / height
        # Zoom in on samples without a ground plane too, or the net learns that near means ground.
        # Raised ground (a table, a bed) is rarer than floor, so it is oversampled.
        near = random.bernoulli(settings.low_camera * (0.4 + 0.6 * camera.raised) if camera else 0)
        # The unit is half the image's height. At zoom 1 the source just fits, as in the Segmenter.
        y = pixel_centres(height, aspect.device)[:, None]
        flip = 1 - 2 * random.bernoulli(settings.flip).float()
        x = pixel_centres(width, aspect.device) * ratio * flip
        zoom = random.uniform(math.log(settings.zoom[0]), math.log(settings.zoom[1])).exp()
        zoom = torch.where(near, random.uniform(1.05, 2), zoom)
        if legs:  # The view runs from the cut to about the image's bottom.
            near = near & ~legs.chosen
            filling = 2 / (1 - legs.top).clamp(min=0.1) * random.uniform(0.6, 1.1)
            zoom = torch.where(legs.chosen, filling.clamp(1, 2.5), zoom)
        extent = (aspect / ratio).clamp(min=1) * settings.crop / zoom
        perspective = 1 + random.symmetric(settings.tilt) * y
        angle = random.symmetric(math.radians(settings.rotate)) * random.bernoulli(0.5) * (1 + near)
        cos, sin = angle.cos() * extent / perspective, angle.sin() * extent / perspective
        slack = aspect - ratio * extent
        shift_x = random.symmetric(1) * slack
        shift_y = torch.where(near, random.uniform(0, 0.9), random.symmetric(1)) * (1 - extent)
        if legs:
            beside = legs.column * aspect + random.symmetric(0.6) * ratio * extent
            shift_x = torch.where(legs.chosen, beside.clamp(-slack.abs(), slack.abs()), shift_x)
            shift_y = torch.where(legs.chosen, legs.top + extent, shift_y)
        u, v = (cos * x - sin * y + shift_x) / aspect, sin * x + cos * y
        self.grid = torch.cat([u, v + shift_y], 1)
        self.magnification = zoom * perspective * torch.where(near, random.uniform(1, 1.5), 1)
        if settings.focal != (1, 1):  # Through a wider lens, the same image shows nearer things.
            self.magnification = self.magnification / random.uniform(*settings.focal)
        known, self.ground = torch.ones_like(near), torch.zeros_like(v)
        if camera:
            low = near & camera.possible
            lowered = v + camera.horizon + random.uniform(-0.45, 1.1) * extent
            warp = camera.warp(torch.cat([u, lowered], 1))
            self.grid = torch.where(low, warp.grid, self.grid)
            known, self.ground = warp.known | ~low, warp.ground * low
        padding = random.bernoulli(settings.wide) & (y.abs() > ratio * 9 / 16)
        self.inside = (self.grid.abs().amax(1, keepdim=True) <= 1) & ~padding
        self.known = self.inside & known

    def sample(
        self, x: Tensor, size: Sequence[int] | None = None, mode: str = "bilinear"
    ) -> Tensor:
        return sample(x, resize(self.grid, size) if size else self.grid, mode)

    def coverage(self, size: Sequence[int]) -> Tensor:
        return resize(self.known.float(), size)


@dataclass(frozen=True)
class Augmenter:
    """Returns `rgb`, `depth` and `target`, and whatever else the recipe's losses need.

    A target holds class probabilities, which sum to less than 1 where there is no label.
    """

    recipe: Recipe
    label_set: LabelSet
    normalise: Normalise

    def __call__(self, batch: Batch, random: BatchRandom) -> Batch:
        settings = self.recipe.augment
        camera, legs = self._low_camera(batch, random), self._legs(batch, random)
        view = RandomView(batch["aspect"], camera, legs, self.recipe, random)
        rgb = view.sample(batch["rgb"])
        if camera and settings.color:
            rgb = add_reflections(rgb, view.ground > 0, random)
        if settings.color:
            rgb = color_jitter(rgb, settings.color, random)
        depth = self._depth(batch["depth"], view)
        degraded = degrade_depth(depth, settings, random)
        if settings.no_color:
            has_depth = (degraded != 0).float().mean((2, 3), keepdim=True) > _ENOUGH_DEPTH
            is_dark = random.bernoulli(settings.no_color) & has_depth
            rgb = torch.where(is_dark, darken(rgb, random), rgb)
        result = {
            "rgb": self.normalise.color(rgb) * view.inside,
            "depth": degraded,
            "target": self._target(batch, view),
        }
        if settings.grey_for_depth:
            result["depth"] = result["rgb"].mean(1, keepdim=True)
        if self.recipe.loss.depth:
            result["true_depth"] = depth
        if "features" in batch:
            size = self._size(_FEATURE_STRIDE)
            inside = resize(view.inside.float(), size)
            result["features"] = view.sample(batch["features"], size) * inside
        return _cutmix(result, settings.cutmix, random) if settings.cutmix else result

    def _low_camera(self, batch: Batch, random: BatchRandom) -> LowCamera | None:
        if not self.recipe.augment.low_camera or self.normalise.rule.depth != "metric":
            return None
        inv_depth = self.normalise.inverse_depth(batch["depth"][..., ::2, ::2].float())
        return LowCamera(inv_depth, _class_ids(batch), random)

    def _legs(self, batch: Batch, random: BatchRandom) -> Legs | None:
        if not (self.recipe.augment.legs and self.label_set.person_ids):
            return None
        ids = _class_ids(batch)
        # Not `isin`: copying the ids to a GPU would wait for all of its work.
        people = torch.stack([ids == x for x in self.label_set.person_ids]).any(0)
        return find_legs(people, self.recipe.augment.legs, random)

    def _size(self, stride: int) -> list[int]:
        return [math.ceil(side / stride) for side in self.recipe.crop_size]

    def _depth(self, depth: Tensor, view: RandomView) -> Tensor:
        warped, rule = view.sample(depth), self.normalise.rule
        if rule.depth != "metric":
            return warped * view.inside
        on_ground = view.ground > 0
        warped = torch.where(on_ground, self.normalise.depth(1 / view.ground), warped)
        valid = view.inside & (on_ground | (view.sample(depth != 0) > 0.999))
        return (warped - view.magnification.log() / rule.depth_std) * valid  # Zoom in = nearer.

    def _target(self, batch: Batch, view: RandomView) -> Tensor:
        size = self._size(self.recipe.loss.stride)
        labelled = self._label_fractions(batch["labels"], view, size) if "labels" in batch else None
        if not self.recipe.distill:
            assert labelled is not None
            return labelled
        soft_labels = view.sample(batch["logits"], size).softmax(1) * view.coverage(size)
        if labelled is None:
            return soft_labels
        labelled = labelled * self.recipe.distill.label_trust
        return labelled + (1 - labelled.sum(1, keepdim=True)) * soft_labels

    def _label_fractions(self, labels: Tensor, view: RandomView, size: list[int]) -> Tensor:
        """Each class's fraction of each target cell; a classification label is a single cell."""
        if labels.shape[2:] != (1, 1):
            stride = self.recipe.loss.stride
            full_size = [side * stride for side in size]
            labels = view.sample(labels, full_size, "nearest") * (view.coverage(full_size) > 0.5)
            labels = F.pixel_unshuffle(labels, stride)
        count, pixels, *cells = labels.shape
        counts = torch.zeros(count, len(self.label_set.names) + 1, *cells, device=labels.device)
        return counts.scatter_add_(1, labels.long(), counts.new_ones(labels.shape))[:, 1:] / pixels


def _class_ids(batch: Batch) -> Tensor:
    """The labels, or else the teacher's, at a low resolution; negative where there is none."""
    if "labels" in batch:
        return batch["labels"][..., ::2, ::2].int() - 1
    return batch["logits"].argmax(1, keepdim=True)


def _cutmix(batch: Batch, probability: float, random: BatchRandom) -> Batch:
    """CutMix: replace a corner of some samples with that of their neighbour in the batch."""
    count, _, height, width = batch["rgb"].shape
    sides = []
    for length in (height, width):
        # Cuts align with the feature stride, so that every target is cut at the same place.
        cells = torch.arange(length, device=random.device) // _FEATURE_STRIDE * _FEATURE_STRIDE
        sides.append((cells > random.uniform(0.1, 0.9) * length) ^ random.bernoulli(0.5))
    mask = (sides[0].mT & sides[1] & random.bernoulli(probability)).float()
    partner = (torch.arange(count, device=random.device) ^ 1).clamp(max=count - 1)
    return {
        key: x.lerp(x[partner], F.adaptive_avg_pool2d(mask, (x.shape[2], x.shape[3])))
        for key, x in batch.items()
    }
