"""What DINOv2 and SigLIP 2 see in each patch of an image. Nothing here was trained by us."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.backbones import BACKBONES, LICENCE, SIGLIP
from urnet_ros.nets import vision_transformer
from urnet_ros.nets.siglip import PATCH, DenseSiglip
from urnet_ros.runtime.backends.eager import cpu_has_bfloat16
from urnet_ros.runtime.gpu import has_usable_gpu
from urnet_ros.runtime.model_info import Normalisation
from urnet_ros.runtime.normalise import Normalise

_BACKBONE = BACKBONES["dinov2-s"]
SOURCES = dict.fromkeys((_BACKBONE.repository, SIGLIP.repository), LICENCE)

_PATCHES = 576
_ALIKE = 0.5  # the cosine above which two patches count as parts of one thing


class Patches(NamedTuple):
    """One image. Each tensor has a row for each patch."""

    grid: tuple[int, int]
    dino: Tensor  # DINOv2's last two tapped layers
    siglip: Tensor  # SigLIP's embedding, which can be compared with words

    @property
    def affinity(self) -> Tensor:
        return _affinity(self.dino)


class PatchEncoder:
    """Runs both backbones on one grid of patches, on a GPU if there is one."""

    def __init__(self) -> None:
        self._device = device = torch.device("cuda" if has_usable_gpu() else "cpu")
        self.siglip = DenseSiglip(device)
        self._dino = vision_transformer.VisionTransformer(_BACKBONE).to(device)
        self._normalise = Normalise(Normalisation()).to(device)

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray) -> Patches:
        scale = math.sqrt(_PATCHES / math.prod(rgb.shape[:2]))
        rows, columns = (max(1, round(side * scale)) for side in rgb.shape[:2])
        image = torch.tensor(rgb, device=self._device).permute(2, 0, 1)[None].float()
        for_dino, for_siglip = (
            F.interpolate(image, (rows * side, columns * side), mode="bilinear", antialias=True)
            for side in (vision_transformer.PATCH, PATCH)
        )
        with torch.autocast("cpu", enabled=cpu_has_bfloat16()):
            layers = self._dino(self._normalise.color(for_dino))[0].flatten(1).T.chunk(4, 1)
            dino = torch.cat([F.normalize(x.float()) for x in layers[-2:]], 1)
            embedded = self.siglip.embed_patches(for_siglip, _affinity(dino))
        return Patches((rows, columns), dino.cpu(), embedded.float().cpu())


def _affinity(dino: Tensor) -> Tensor:
    """Weights that average each patch with those that look alike, as in ProxyCLIP."""
    last = dino.chunk(2, 1)[1]
    return F.normalize((last @ last.T - _ALIKE).relu(), p=1)
