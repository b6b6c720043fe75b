"""Loads the models that only teaching needs, through transformers."""

from typing import Any

from urnet_ros.backbones import HubModel, hub_folder


def load_pretrained(class_name: str, model: HubModel) -> Any:
    """`from_pretrained` of a class of transformers, without its notes and progress bars."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, class_name).from_pretrained(hub_folder(model))
