"""Pictures of what the two networks do with depth: DFormerv2's prior and URNet's gates."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import check
from urnet_ros.nets import Network, build
from urnet_ros.nets.dformerv2.dformer_encoder import DFormerV2Encoder
from urnet_ros.nets.dformerv2.geometry_attention import Geometry, GeometryPrior, distances
from urnet_ros.nets.urnet.urnet_encoder import LGA, URNetEncoder
from urnet_ros.runtime import weights
from urnet_ros.runtime.letterbox import Box, letterboxed
from urnet_ros.runtime.model_info import STRETCHED, Normalisation
from urnet_ros.runtime.normalise import Normalise

_PRIOR_STAGE = 2  # which has most of the blocks


class Maps(NamedTuple):
    """Titled maps over a network's input, and where the frame lies in that."""

    panels: dict[str, np.ndarray]
    box: Box


@torch.no_grad()
def prior_maps(
    rgb: np.ndarray, depth: np.ndarray, pixel: tuple[int, int], model: str | Path | None
) -> Maps:
    """The geometry prior of the pixel (x, y). With no model, as DFormerv2-S starts training."""
    if not (0 <= pixel[0] < rgb.shape[1] and 0 <= pixel[1] < rgb.shape[0]):
        raise ValueError(f"pixel {pixel} is outside the {rgb.shape[1]}x{rgb.shape[0]} image")
    if model:
        net, info = weights.load(model)
        inputs, box = _inputs(rgb, depth, info.normalisation, info.input_size)
    else:
        net = build("dformerv2-s").eval()
        inputs, box = _inputs(rgb, depth, STRETCHED, (480, 640))
    prior, geometry = _first_prior(net, inputs, model)

    grid = geometry.depth.shape[1], geometry.depth.shape[2]
    top, left, height, width = box.on_grid(grid)
    row = int(top + (pixel[1] + 0.5) / box.frame[0] * height)
    query = row * grid[1] + int(left + (pixel[0] + 0.5) / box.frame[1] * width)
    tokens = geometry.depth.flatten(1), geometry.place.flatten(1, 2), slice(query, query + 1)
    spatial, depth_diff = distances(*tokens)
    decay = prior(*tokens).exp()[0]
    panels = {
        "depth distance D": depth_diff,
        "spatial distance S": spatial,
        "decay, shortest-range head": decay[0],
        "decay, longest-range head": decay[-1],
    }
    return Maps({title: x.reshape(grid).numpy() for title, x in panels.items()}, box)


def _first_prior(
    net: Network, inputs: tuple[Tensor, Tensor], model: object
) -> tuple[GeometryPrior, Geometry]:
    """A block's prior, and the geometry that it is given for these inputs."""
    is_dformer = isinstance(net.encoder, DFormerV2Encoder)
    block = net.get_submodule(f"encoder.stages.{_PRIOR_STAGE}.blocks.0") if is_dformer else net
    priors = [module for module in block.modules() if isinstance(module, GeometryPrior)]
    if not priors:
        raise ValueError(f"{model} has no geometry prior; expected a DFormerv2")
    seen = []
    block.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[1]))
    net.encoder(*inputs)
    return priors[0], seen[0]


@torch.no_grad()
def gate_maps(rgb: np.ndarray, depth: np.ndarray, model: str | Path) -> Maps:
    """Both gates of each stage's last block."""
    net, info = weights.load(model)
    stages = list(net.encoder.stages) if isinstance(net.encoder, URNetEncoder) else []
    last = [[x for x in stage.modules() if isinstance(x, LGA)][-1:] for stage in stages]
    if not any(last):
        raise ValueError(f"{model} has no LGA gates; expected a URNet")
    gates = {
        gate: f"stage {number}: {name} gate"
        for number, (lga,) in enumerate(last, 1)
        for name, gate in (("colour's", lga.rgb_gate), ("depth's", lga.depth_gate))
    }
    seen = {}
    for gate in gates:
        gate.register_forward_hook(lambda gate, _, x: seen.update({gate: x[0, 0].numpy()}))
    inputs, box = _inputs(rgb, depth, info.normalisation, info.input_size)
    net.encoder(*inputs)
    return Maps({title: seen[gate] for gate, title in gates.items()}, box)


def _inputs(
    rgb: np.ndarray, depth: np.ndarray, rule: Normalisation, size: tuple[int, int]
) -> tuple[tuple[Tensor, Tensor], Box]:
    depth = check(rgb, depth, CameraSetup()).depth
    colors, metres = map(torch.from_numpy, letterboxed(rgb, depth, rule, size))
    inputs = Normalise(rule)(colors.permute(0, 3, 1, 2).float(), metres[:, None])
    return inputs, Box.centred(rgb.shape[:2], size)


def draw(
    path: Path, rgb: np.ndarray, depth: np.ndarray, maps: Maps, star: tuple[int, int] | None = None
) -> None:
    """Save the frame and its maps in two rows, all in the frame's own pixels."""
    box, (height, width) = maps.box, maps.box.frame
    across, down = width / box.width, height / box.height
    left, top = -box.left * across, -box.top * down
    canvas = (left, left + box.canvas[1] * across, top + box.canvas[0] * down, top)
    columns = 1 + len(maps.panels) // 2
    figure = Figure((3.6 * columns, 6.4 * min(height / width, 2) + 0.6), layout="constrained")
    axes = figure.subplots(2, columns).T.ravel()
    axes[0].imshow(rgb)
    axes[1].imshow(np.ma.masked_where(~(depth > 0), depth), cmap="gray")
    for axis, values in zip(axes[2:], maps.panels.values(), strict=True):
        figure.colorbar(axis.imshow(values, cmap="turbo", extent=canvas), shrink=0.8)
    for axis, title in zip(axes, ["colour", "depth", *maps.panels], strict=True):
        axis.set(title=title, xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
        if star:
            axis.plot(*star, "*", color="white", markeredgecolor="black", markersize=16)
    figure.savefig(path)
