"""The training losses."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets import Network
from urnet_ros.nets.layers import resize
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.recipe import Recipe
from urnet_ros.training.structure_loss import structure_loss

# With class probabilities as its target, cross-entropy is averaged over all pixels, labelled or
# not, so it splits evenly over processes.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": F.cross_entropy,
    "structure": structure_loss,
}


def depth_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """L1 on log depth, plus a gradient-matching term that keeps planes flat."""
    truth = F.interpolate(truth, estimate.shape[2:], mode="nearest-exact")
    valid = truth != 0
    error = estimate.float() - truth
    loss = (error.abs() * valid).mean()
    for step in (1, 4):
        for e, v in ((error, valid), (error.mT, valid.mT)):
            gradient = (e[..., step:] - e[..., :-step]).abs() * (v[..., step:] & v[..., :-step])
            loss = loss + gradient.mean() * 4 / step**0.5
    return loss


class Objective(nn.Module):
    """A network with its losses, and the layers that only training needs."""

    class_weights: Tensor

    def __init__(self, net: Network, recipe: Recipe, class_weights: Tensor, example: Batch) -> None:
        super().__init__()
        if recipe.loss.name not in LOSSES:
            raise ValueError(f"unknown loss {recipe.loss.name!r}; expected one of {list(LOSSES)}")
        learns_depth = hasattr(net.decoder, "estimate_depth") and "decoder" not in recipe.frozen
        if bool(recipe.loss.depth) != learns_depth:
            raise ValueError("loss.depth must be above 0 for a teacher, and 0 for other models")
        self.net, self.recipe = net, recipe
        self.register_buffer("class_weights", class_weights.view(-1, 1, 1))
        # The last two stages regress the teacher's features. Zero init spares pretrained weights.
        features = example["features"].shape[1] if "features" in example else 0
        widths = net.encoder.widths[-2:] if features else ()
        self.adapters = nn.ModuleList(nn.Conv2d(width, features, 1) for width in widths)
        for parameter in self.adapters.parameters():
            nn.init.zeros_(parameter)

    def forward(self, batch: Batch) -> Batch:
        """The weighted losses, by name."""
        tensors = (batch[key] for key in ("rgb", "depth", "tokens") if key in batch)
        inputs = (x.contiguous(memory_format=torch.channels_last) for x in tensors)
        features = self.net.encoder(*inputs)
        losses = {"labels": self.label_loss(self.net.decode(features), batch["target"])}
        if weight := self.recipe.loss.depth:
            estimate = self.net.decoder.estimate_depth(features)  # type: ignore[operator]
            losses["depth"] = weight * depth_loss(estimate, batch["true_depth"])
        if self.recipe.distill and self.adapters:
            pairs = zip(self.adapters, features[-2:], strict=True)
            predicted = [resize(adapt(x), batch["features"].shape[2:]) for adapt, x in pairs]
            error = F.mse_loss(predicted[0].float() + predicted[1], batch["features"])
            losses["features"] = self.recipe.distill.feature_weight * error
        return losses

    def label_loss(self, logits: Tensor, target: Tensor) -> Tensor:
        if logits.shape != target.shape:
            logits = resize(logits, target.shape[2:])
        if smoothing := self.recipe.loss.smoothing:
            target = target.lerp(target.mean(1, keepdim=True), smoothing)
        return LOSSES[self.recipe.loss.name](logits.float(), target * self.class_weights)
