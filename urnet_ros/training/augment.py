"""From a source's batch to network inputs and targets, on the device, all samples at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.frames.labels import LabelSet, name_key
from urnet_ros.nets.layers import resize
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.dice import Dice
from urnet_ros.training.recipe import Recipe
from urnet_ros.training.sensor import degrade_depth, vary_color
from urnet_ros.training.sources import Batch

_FEATURE_STRIDE = 16


class View:
    """A random view of each sample: where in the source each of its pixels lies.

    A `low` view imitates a camera just above the floor: the source's bottom fills half of it, and
    everything is near. Without such views, a model takes a robot's floor for a counter.
    """

    def __init__(self, aspect: Tensor, low: Tensor, recipe: Recipe, dice: Dice) -> None:
        settings, (height, width) = recipe.augment, recipe.crop_size
        shape = width / height
        # Lengths are in half heights. At zoom 1 the source just fits, as in the Segmenter.
        y = _centres(height, aspect.device)[:, None]
        x = _centres(width, aspect.device) * shape * (1 - 2 * dice.chance(settings.flip).float())
        zoom = dice.between(math.log(settings.zoom[0]), math.log(settings.zoom[1])).exp()
        zoom = torch.where(low, dice.between(1.2, 1.8) * settings.crop**0.5, zoom)
        tilt = torch.where(low, dice.between(0.25, 0.55), dice.around(settings.tilt))
        reach = (aspect / shape).clamp(min=1) * settings.crop / zoom
        perspective = 1 + tilt * y
        angle = dice.around(math.radians(settings.rotate)) * dice.chance(0.5)
        cos, sin = angle.cos() * reach / perspective, angle.sin() * reach / perspective
        u = (cos * x - sin * y + dice.around(1) * (aspect - shape * reach)) / aspect
        down = torch.where(low, 0.97 - reach / (1 + tilt), dice.around(1) * (1 - reach))
        v = sin * x + cos * y + down
        padding = dice.chance(settings.wide) & (y.abs() > shape * 9 / 16)
        self.grid = torch.cat([u, v], 1)
        self.inside = (self.grid.abs().amax(1, keepdim=True) <= 1) & ~padding
        self.magnification = zoom * perspective * torch.where(low, dice.between(1.2, 3.5), 1)

    def sample(
        self, x: Tensor, size: Sequence[int] | None = None, mode: str = "bilinear"
    ) -> Tensor:
        grid = (resize(self.grid, size) if size else self.grid).movedim(1, -1)
        return F.grid_sample(x.float(), grid, mode, "border", align_corners=False)

    def coverage(self, size: Sequence[int]) -> Tensor:
        return resize(self.inside.float(), size)


@dataclass(frozen=True)
class Augmenter:
    """Gives `rgb`, `depth` and `target`, and what else the recipe's losses need.

    A target holds class probabilities, which sum to less than 1 where there is no label.
    """

    recipe: Recipe
    label_set: LabelSet
    normalise: Normalise

    def __call__(self, batch: Batch, dice: Dice) -> Batch:
        settings = self.recipe.augment
        low = dice.chance(settings.low_camera) & self._stands_on_floor(batch)
        view = View(batch["aspect"], low, self.recipe, dice)
        rgb = view.sample(batch["rgb"])
        if settings.color:
            rgb = vary_color(rgb, settings.color, dice)
        depth = self._depth(batch["depth"], view)
        result = {
            "rgb": self.normalise.color(rgb) * view.inside,
            "depth": degrade_depth(depth, settings, dice),
            "target": self._target(batch, view),
        }
        if settings.grey_for_depth:
            result["depth"] = result["rgb"].mean(1, keepdim=True)
        if self.recipe.loss.depth:
            result["true_depth"] = depth
        if "features" in batch:
            size = self._size(_FEATURE_STRIDE)
            result["features"] = view.sample(batch["features"], size) * view.coverage(size)
        return _cutmix(result, settings.cutmix, dice) if settings.cutmix else result

    def _stands_on_floor(self, batch: Batch) -> Tensor | bool:
        """Whether much of each sample's lowest sixth is of a class named floor."""
        names = [name_key(name) for name in self.label_set.names]
        if "floor" not in names:
            return False
        known = batch["labels"] if "labels" in batch else batch["logits"]
        bottom = known[:, :, -math.ceil(known.shape[2] / 6) :]
        ids = bottom.int() - 1 if "labels" in batch else bottom.argmax(1, keepdim=True)
        return (ids == names.index("floor")).float().mean((2, 3), keepdim=True) > 0.4

    def _size(self, stride: int) -> list[int]:
        return [math.ceil(side / stride) for side in self.recipe.crop_size]

    def _depth(self, depth: Tensor, view: View) -> Tensor:
        moved, rule = view.sample(depth), self.normalise.rule
        if rule.depth != "metric":
            return moved * view.inside
        valid = view.inside & (view.sample(depth != 0) > 0.999)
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


def _centres(count: int, device: torch.device) -> Tensor:
    return torch.linspace(1 / count - 1, 1 - 1 / count, count, device=device)


def _cutmix(batch: Batch, probability: float, dice: Dice) -> Batch:
    """Replace a corner of some samples with that of their neighbour."""
    count, _, height, width = batch["rgb"].shape
    sides = []
    for length in (height, width):
        # Cuts fall between feature cells, so that every target is cut at the same place.
        cells = torch.arange(length, device=dice.device) // _FEATURE_STRIDE * _FEATURE_STRIDE
        sides.append((cells > dice.between(0.1, 0.9) * length) ^ dice.chance(0.5))
    mask = (sides[0].mT & sides[1] & dice.chance(probability)).float()
    partner = (torch.arange(count, device=dice.device) ^ 1).clamp(max=count - 1)
    return {
        key: x.lerp(x[partner], F.adaptive_avg_pool2d(mask, (x.shape[2], x.shape[3])))
        for key, x in batch.items()
    }
