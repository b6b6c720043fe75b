"""Pretrained backbones: where their weights come from. No torch."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

FOLDER_VARIABLE = "URNET_BACKBONES"
LICENCE = "Apache-2.0"  # of every model here
_FILE = "model.safetensors"

logger = logging.getLogger(__name__)


class Backbone(NamedTuple):
    """A DINOv2 on Hugging Face, and the layers (from 1) whose tokens our heads read."""

    repository: str
    revision: str
    width: int
    layers: tuple[int, ...]


class HubModel(NamedTuple):
    """Another model on Hugging Face, with the files that it needs."""

    repository: str
    revision: str
    files: tuple[str, ...]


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


SIGLIP = HubModel(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    (_FILE, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
)
SAM = HubModel(
    "facebook/sam-vit-base", "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f", (_FILE, "config.json")
)


def backbone_file(backbone: Backbone) -> Path:
    """The weights, from the user's folder or Hugging Face's cache; downloaded only if not there."""
    return _hub_file(backbone, _FILE)


def hub_folder(model: HubModel) -> Path:
    """The folder of a model's files, which are found as a backbone's are."""
    return [_hub_file(model, name) for name in model.files][0].parent


def _hub_file(model: Backbone | HubModel, name: str) -> Path:
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder, model.repository.partition("/")[2], name).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"{FOLDER_VARIABLE} is set, and there is no {path}")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    where = model.repository, name
    if isinstance(cached := try_to_load_from_cache(*where, revision=model.revision), str):
        return Path(cached)
    if name == _FILE:
        logger.info("downloading %s from Hugging Face", model.repository)
    try:
        return Path(hf_hub_download(*where, revision=model.revision))
    except Exception as error:  # the hub's client and its HTTP library each have their own
        command = "urnet download" + " --teach" * isinstance(model, HubModel)
        raise OSError(
            f"{model.repository} cannot be downloaded ({type(error).__name__}). Run "
            f"`{command}` where there is a network, or set {FOLDER_VARIABLE}"
        ) from error
