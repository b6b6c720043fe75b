"""From a source's batch to network inputs and targets, on the device, all samples at once."""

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
from urnet_ros.training.augment.grids import centres, sample
from urnet_ros.training.augment.low_camera import LowCamera, add_gloss
from urnet_ros.training.augment.sensor_noise import degrade_depth, vary_color
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.recipe import Recipe

_FEATURE_STRIDE = 16


class View:
    """A random view of each sample: where in the source each of its pixels lies."""

    def __init__(
        self, aspect: Tensor, camera: LowCamera | None, recipe: Recipe, random: BatchRandom
    ) -> None:
        settings, (height, width) = recipe.augment, recipe.crop_size
        shape = width / height
        # What cannot be lowered gets a close-up, or all that is near would be ground.
        # Raised ground is rarer than floor, and gets more views.
        near = random.chance(settings.low_camera * (0.4 + 0.6 * camera.raised) if camera else 0)
        # Lengths are in half heights. At zoom 1 the source just fits, as in the Segmenter.
        y = centres(height, aspect.device)[:, None]
        x = centres(width, aspect.device) * shape * (1 - 2 * random.chance(settings.flip).float())
        zoom = random.between(math.log(settings.zoom[0]), math.log(settings.zoom[1])).exp()
        zoom = torch.where(near, random.between(1.05, 2), zoom)
        reach = (aspect / shape).clamp(min=1) * settings.crop / zoom
        perspective = 1 + random.around(settings.tilt) * y
        angle = random.around(math.radians(settings.rotate)) * random.chance(0.5) * (1 + near)
        cos, sin = angle.cos() * reach / perspective, angle.sin() * reach / perspective
        u = (cos * x - sin * y + random.around(1) * (aspect - shape * reach)) / aspect
        v = sin * x + cos * y
        down = torch.where(near, random.between(0, 0.9), random.around(1))
        self.grid = torch.cat([u, v + down * (1 - reach)], 1)
        self.magnification = zoom * perspective * torch.where(near, random.between(1, 1.5), 1)
        known, self.ground = torch.ones_like(near), torch.zeros_like(v)
        if camera:
            low = near & camera.possible
            lowered = v + camera.horizon + random.between(-0.45, 1.1) * reach
            sight = camera.look(torch.cat([u, lowered], 1))
            self.grid = torch.where(low, sight.grid, self.grid)
            known, self.ground = sight.known | ~low, sight.ground * low
        padding = random.chance(settings.wide) & (y.abs() > shape * 9 / 16)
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
    """Gives `rgb`, `depth` and `target`, and what else the recipe's losses need.

    A target holds class probabilities, which sum to less than 1 where there is no label.
    """

    recipe: Recipe
    label_set: LabelSet
    normalise: Normalise

    def __call__(self, batch: Batch, random: BatchRandom) -> Batch:
        settings = self.recipe.augment
        camera = self._low_camera(batch, random)
        view = View(batch["aspect"], camera, self.recipe, random)
        rgb = view.sample(batch["rgb"])
        if camera and settings.color:
            rgb = add_gloss(rgb, view.ground > 0, random)
        if settings.color:
            rgb = vary_color(rgb, settings.color, random)
        depth = self._depth(batch["depth"], view)
        result = {
            "rgb": self.normalise.color(rgb) * view.inside,
            "depth": degrade_depth(depth, settings, random),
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
        if "labels" in batch:
            ids = batch["labels"][..., ::2, ::2].int() - 1
        else:
            ids = batch["logits"].argmax(1, keepdim=True)
        return LowCamera(
            self.normalise.nearness(batch["depth"][..., ::2, ::2].float()), ids, random
        )

    def _size(self, stride: int) -> list[int]:
        return [math.ceil(side / stride) for side in self.recipe.crop_size]

    def _depth(self, depth: Tensor, view: View) -> Tensor:
        moved, rule = view.sample(depth), self.normalise.rule
        if rule.depth != "metric":
            return moved * view.inside
        on_ground = view.ground > 0
        moved = torch.where(on_ground, self.normalise.depth(1 / view.ground), moved)
        valid = view.inside & (on_ground | (view.sample(depth != 0) > 0.999))
        return (moved - view.magnification.log() / rule.depth_std) * valid  # Larger is nearer.

    def _target(self, batch: Batch, view: View) -> Tensor:
        size = self._size(self.recipe.loss.stride)
        labelled = self._label_shares(batch["labels"], view, size) if "labels" in batch else None
        if not self.recipe.distill:
            assert labelled is not None
            return labelled
        taught = view.sample(batch["logits"], size).softmax(1) * view.coverage(size)
        if labelled is None:
            return taught
        labelled = labelled * self.recipe.distill.label_trust
        return labelled + (1 - labelled.sum(1, keepdim=True)) * taught

    def _label_shares(self, labels: Tensor, view: View, size: list[int]) -> Tensor:
        """Each class's share of each target cell; a classified image is one cell."""
        if labels.shape[2:] != (1, 1):
            stride = self.recipe.loss.stride
            fine = [side * stride for side in size]
            labels = view.sample(labels, fine, "nearest") * (view.coverage(fine) > 0.5)
            labels = F.pixel_unshuffle(labels, stride)
        count, votes, *cells = labels.shape
        shares = torch.zeros(count, len(self.label_set.names) + 1, *cells, device=labels.device)
        return shares.scatter_add_(1, labels.long(), shares.new_ones(labels.shape))[:, 1:] / votes


def _cutmix(batch: Batch, probability: float, random: BatchRandom) -> Batch:
    """Replace a corner of some samples with that of their neighbour."""
    count, _, height, width = batch["rgb"].shape
    sides = []
    for length in (height, width):
        # Cuts fall between feature cells, so that every target is cut at the same place.
        cells = torch.arange(length, device=random.device) // _FEATURE_STRIDE * _FEATURE_STRIDE
        sides.append((cells > random.between(0.1, 0.9) * length) ^ random.chance(0.5))
    mask = (sides[0].mT & sides[1] & random.chance(probability)).float()
    partner = (torch.arange(count, device=random.device) ^ 1).clamp(max=count - 1)
    return {
        key: x.lerp(x[partner], F.adaptive_avg_pool2d(mask, (x.shape[2], x.shape[3])))
        for key, x in batch.items()
    }
