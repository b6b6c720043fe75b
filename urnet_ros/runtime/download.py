"""Fetch the pretrained backbones that a model and its guide need."""

from pathlib import Path

from urnet_ros.backbones import BACKBONES, backbone_file
from urnet_ros.runtime import weights
from urnet_ros.runtime.gpu import has_usable_gpu


def download(model: str | Path) -> list[Path]:
    """Give the backbones' files. With a GPU, the CPU's guide comes too, for `device: cpu`."""
    info = weights.read_info(model)
    kinds = ("cpu", "gpu") if has_usable_gpu() else ("cpu",)
    guides = [
        weights.read_info(weights.guide_of(model, kind)) for kind in kinds if kind in info.guides
    ]
    names = dict.fromkeys(x.architecture for x in (info, *guides))
    return [backbone_file(BACKBONES[name]) for name in names if name in BACKBONES]
