"""DINOv2's vision transformer, in plain torch: transformers 5 does not run on a Jetson's torch."""

from collections.abc import Callable

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.backbones import Backbone, backbone_file

PATCH = 14
_HEAD_WIDTH = 64
_POSITIONS = 37  # patches a side, in the position embedding

Tensors = Callable[[str], Tensor]  # a checkpoint's tensor by name


def _layer(layer: nn.Module, weight: Tensor, bias: Tensor) -> nn.Module:
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer


def _linear(weight: Tensor, bias: Tensor) -> nn.Module:
    return _layer(nn.Linear(weight.shape[1], len(weight), device="meta"), weight, bias)


def _norm(get: Tensors, name: str) -> nn.Module:
    weight, bias = get(f"{name}.weight"), get(f"{name}.bias")
    return _layer(nn.LayerNorm(len(weight), 1e-6, device="meta"), weight, bias)


class TransformerBlock(nn.Module):
    """Attention and an MLP. Query, key and value are one layer, and layer scale is folded in."""

    def __init__(self, get: Tensors) -> None:
        super().__init__()

        def scaled(name: str, scale: str) -> nn.Module:
            factors = get(f"{scale}.lambda1")
            return _linear(get(f"{name}.weight") * factors[:, None], get(f"{name}.bias") * factors)

        parts = [f"attention.attention.{name}" for name in ("query", "key", "value")]
        self.norm1, self.norm2 = _norm(get, "norm1"), _norm(get, "norm2")
        self.qkv = _linear(
            *(torch.cat([get(f"{x}.{kind}") for x in parts]) for kind in ("weight", "bias"))
        )
        self.project = scaled("attention.output.dense", "layer_scale1")
        self.fc1 = _linear(get("mlp.fc1.weight"), get("mlp.fc1.bias"))
        self.fc2 = scaled("mlp.fc2", "layer_scale2")

    def forward(self, x: Tensor) -> Tensor:
        heads = (
            y.unflatten(2, (-1, _HEAD_WIDTH)).transpose(1, 2)
            for y in self.qkv(self.norm1(x)).chunk(3, 2)
        )
        x = x + self.project(F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        return x + self.fc2(F.gelu(self.fc1(self.norm2(x))))


class VisionTransformer(nn.Module):
    """A frozen backbone. It gives the normalised patch tokens of chosen layers, as one image."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        tensors = safetensors.torch.load_file(backbone_file(backbone))
        embed = nn.Conv2d(3, backbone.width, PATCH, PATCH, device="meta")
        name = "embeddings.patch_embeddings.projection"
        self.embed = _layer(embed, tensors[f"{name}.weight"], tensors[f"{name}.bias"])
        positions = tensors["embeddings.position_embeddings"]
        self.class_token = nn.Parameter(tensors["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(
            positions[:, 1:].transpose(1, 2).unflatten(2, (_POSITIONS, _POSITIONS)).contiguous()
        )
        self.layers = nn.ModuleList(
            TransformerBlock(lambda key, index=index: tensors[f"encoder.layer.{index}.{key}"])  # type: ignore[misc]
            for index in range(backbone.layers[-1])
        )
        self.norm, self.taps = _norm(tensors.__getitem__, "layernorm"), backbone.layers
        self.requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.embed(pixels)
        grid = int(x.shape[2]), int(x.shape[3])
        x = x + F.interpolate(self.positions.float(), grid, mode="bicubic").to(x.dtype)
        x = torch.cat(
            [self.class_token.expand(x.shape[0], -1, -1), x.flatten(2).transpose(1, 2)], 1
        )
        tapped = []
        for number, layer in enumerate(self.layers, 1):
            x = layer(x)
            if number in self.taps:
                tapped.append(self.norm(x[:, 1:]))
        return torch.cat(tapped, 2).unflatten(1, grid).permute(0, 3, 1, 2)
