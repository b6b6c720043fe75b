"""Pretrained backbones: where their weights come from. No torch."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

FOLDER_VARIABLE = "URNET_BACKBONES"
LICENCE = "Apache-2.0"  # of every backbone
_FILE = "model.safetensors"

logger = logging.getLogger(__name__)


class Backbone(NamedTuple):
    """A DINOv2 on Hugging Face, and the layers (from 1) whose tokens our heads read."""

    repository: str
    revision: str
    width: int
    layers: tuple[int, ...]


BACKBONES = {
    "dinov2-s": Backbone(
        "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 384, (6, 9, 11, 12)
    ),
    "dinov2-b": Backbone(
        "facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415", 768, (6, 9, 11, 12)
    ),
    "dinov2-l": Backbone(
        "facebook/dinov2-large", "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c", 1024, (12, 18, 22, 24)
    ),
}


def backbone_file(backbone: Backbone) -> Path:
    """The weights, from the user's folder or Hugging Face's cache; downloaded only if not there."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder, backbone.repository.partition("/")[2], _FILE).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"{FOLDER_VARIABLE} is set, and there is no {path}")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    where = backbone.repository, _FILE
    if isinstance(cached := try_to_load_from_cache(*where, revision=backbone.revision), str):
        return Path(cached)
    logger.info("downloading %s from Hugging Face", backbone.repository)
    try:
        return Path(hf_hub_download(*where, revision=backbone.revision))
    except Exception as error:  # the hub's client and its HTTP library each have their own
        raise OSError(
            f"{backbone.repository} cannot be downloaded ({type(error).__name__}). Run "
            f"`urnet download` where there is a network, or set {FOLDER_VARIABLE}"
        ) from error
