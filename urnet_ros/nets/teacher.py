"""The teacher: a frozen DINOv2 with a depth-aware head for labels and a head for depth."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.nets.layers import ConvNorm, resize
from urnet_ros.nets.network import Encoder

_PATCH = 14
_LAYERS = (4, 8, 10, 12)
_DETAIL = 64
_GEOMETRY = 5


class DinoEncoder(Encoder):
    """Gives colour detail and geometry at 1/4 of the input's size, and tokens of four layers."""

    def __init__(self, backbone: str) -> None:
        from transformers import Dinov2Model  # Only the teachers need it.
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        super().__init__()
        self.pretrained = Dinov2Model.from_pretrained(backbone).requires_grad_(False)
        self.widths = (_DETAIL, _GEOMETRY, *[self.pretrained.config.hidden_size] * len(_LAYERS))
        self.detail = nn.Sequential(
            ConvNorm(3, 32, 3, stride=2), nn.ReLU(), ConvNorm(32, _DETAIL, 3, stride=2), nn.ReLU()
        )

    def forward(self, rgb: Tensor, depth: Tensor) -> list[Tensor]:
        detail = self.detail(rgb)
        return [detail, _geometry(depth).to(detail.dtype), *self._tokens(rgb)]

    def _tokens(self, rgb: Tensor) -> list[Tensor]:
        rows, columns = (max(1, round(int(side) / _PATCH)) for side in rgb.shape[2:])
        pixels = resize(rgb, (rows * _PATCH, columns * _PATCH))
        states = self.pretrained(pixels, output_hidden_states=True).hidden_states
        patches = [self.pretrained.layernorm(states[layer][:, 1:]) for layer in _LAYERS]
        return [x.unflatten(1, (rows, columns)).permute(0, 3, 1, 2) for x in patches]


def _geometry(depth: Tensor) -> Tensor:
    """Log depth, validity, height and two slopes, from normalised depth whose holes are 0."""
    share = F.avg_pool2d((depth != 0).to(depth.dtype), 4, ceil_mode=True)
    mean = F.avg_pool2d(depth, 4, ceil_mode=True) / share.clamp(min=1 / 16)
    valid = (share > 0).to(depth.dtype)
    rows = torch.linspace(1, -1, mean.shape[2], device=depth.device, dtype=depth.dtype)[:, None]
    height = (0.6 * mean).exp() * rows * valid
    across = (mean[..., 2:] - mean[..., :-2]) * valid[..., 2:] * valid[..., :-2]
    down = (mean[:, :, 2:] - mean[:, :, :-2]) * valid[:, :, 2:] * valid[:, :, :-2]
    slopes = torch.cat([F.pad(across, [1, 1]), F.pad(down, [0, 0, 1, 1])], 1)
    return torch.cat([mean, valid, height, (slopes * (mean.shape[2] / 6)).tanh()], 1)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            ConvNorm(width, width, 5, groups=width),
            nn.Conv2d(width, 2 * width, 1),
            nn.ReLU(),
            nn.Conv2d(2 * width, width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class _GuidedHead(nn.Module):
    """Reads the tokens on their own grid, then sharpens the result along a fine guide's edges."""

    def __init__(self, guide: int, tokens: int, outputs: int, width: int) -> None:
        super().__init__()
        self.guide = nn.Sequential(ConvNorm(guide, 96, 3), _Residual(96))
        self.tokens = nn.Sequential(nn.Dropout2d(0.2), ConvNorm(tokens, width))
        self.down = ConvNorm(96, width)
        self.coarse = nn.Sequential(nn.ReLU(), _Residual(width), ConvNorm(width, 96))
        self.fine = nn.Sequential(_Residual(96), _Residual(96), _Residual(96))
        self.classifier = nn.Conv2d(96, outputs, 1)

    def forward(self, guide: Tensor, tokens: Tensor) -> Tensor:
        guide = self.guide(guide)
        coarse = self.coarse(self.tokens(tokens) + self.down(resize(guide, tokens.shape[2:])))
        return self.classifier(self.fine(resize(coarse, guide.shape[2:]) + guide))


class TeacherDecoder(nn.Module):
    """Labels from colour and depth; also depth from colour alone, for photographs."""

    def __init__(self, widths: Sequence[int], num_classes: int) -> None:
        super().__init__()
        detail, geometry, *tokens = widths
        self.labels = _GuidedHead(detail + geometry, sum(tokens), num_classes, 256)
        self.depth = _GuidedHead(detail, sum(tokens), 1, 128)

    def forward(self, features: list[Tensor]) -> Tensor:
        return self.labels(torch.cat(features[:2], 1), torch.cat(features[2:], 1))

    def estimate_depth(self, features: list[Tensor]) -> Tensor:
        """Normalised depth, at the logits' size."""
        return self.depth(features[0], torch.cat(features[2:], 1))
