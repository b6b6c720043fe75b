"""What a teacher adds to a batch: logits, features, and depth for photographs."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.nets import fuse
from urnet_ros.nets.layers import resize
from urnet_ros.runtime import weights
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.recipe import Distill


class Teacher:
    """Runs a trained model on unaugmented batches."""

    def __init__(self, settings: Distill, device: torch.device, dtype: torch.dtype) -> None:
        net, self.info = weights.load(settings.teacher)
        self.settings, self.dtype = settings, dtype
        self.net = fuse(net).to(device, dtype)
        self.normalise = Normalise(self.info.normalisation).to(device)
        self.projection: tuple[Tensor, Tensor] | None = None

    def check_student(self, student: weights.ModelInfo) -> None:
        name = self.settings.teacher
        if student.label_set.names != self.info.label_set.names:
            raise ValueError(
                f"the teacher {name} has different classes from the data; train one on this data "
                "with the recipe `dinov2-b`, and pass its file as distill.teacher"
            )
        if student.normalisation.depth != self.info.normalisation.depth:
            raise ValueError(
                f"the teacher {name} expects {self.info.normalisation.depth} depth, "
                f"but the student expects {student.normalisation.depth} depth"
            )

    @torch.no_grad()
    def fit_projection(self, batches: Iterable[Batch]) -> None:
        """Fit a PCA to the last feature map; only its top components are cached."""
        features = torch.cat([self._features(batch)[-1] for batch in batches])
        tokens = features.movedim(1, -1).flatten(0, 2).double()
        variance, axes = torch.linalg.eigh(tokens.T.cov())
        variance, axes = (x[..., -self.settings.feature_width :] for x in (variance, axes))
        axes = axes * axes.sum(0).sign()  # Fix the arbitrary signs, so that a resumed run matches.
        # Half whitened, so that the first few components do not dominate.
        std = variance.clamp(min=1e-6).sqrt()
        weight = (axes / (std * std.mean()).sqrt()).T
        self.projection = weight[..., None, None].float(), (-weight @ tokens.mean(0)).float()

    @torch.no_grad()
    def __call__(self, batch: Batch) -> Batch:
        size = batch["rgb"].shape[2:]
        features = self._features(batch)
        logits = resize(self.net.decoder(features), [math.ceil(side / 4) for side in size])
        outputs = {"logits": logits.half(), "depth": self._depth(batch["depth"], features)}
        if self.projection:
            outputs["features"] = F.conv2d(features[-1].float(), *self.projection).half()
        return batch | outputs

    def _features(self, batch: Batch) -> list[Tensor]:
        size = self._input_size(batch["rgb"].shape[2:])
        rgb = F.interpolate(batch["rgb"].float(), size, mode="bilinear", antialias=True)
        depth = F.interpolate(batch["depth"].float(), size, mode="nearest-exact")
        return self.net.encoder(self.normalise.color(rgb).to(self.dtype), depth.to(self.dtype))

    def _input_size(self, size: Sequence[int]) -> list[int]:
        """The batch's aspect ratio, at as many pixels as the teacher was trained on."""
        scale = math.sqrt(math.prod(self.info.input_size) / math.prod(size))
        return [round(side * scale) for side in size]

    def _depth(self, measured: Tensor, features: list[Tensor]) -> Tensor:
        """Measured depth where a frame has any, else the teacher's estimate."""
        estimate = getattr(self.net.decoder, "estimate_depth", None)
        has_depth = (measured != 0).flatten(1).any(1).view(-1, 1, 1, 1)
        if estimate is None or has_depth.all():
            return measured
        estimated = resize(estimate(features).float(), measured.shape[2:])
        return torch.where(has_depth, measured, estimated.half())
