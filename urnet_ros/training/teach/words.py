"""Finds classes by their names alone."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from urnet_ros.data.text_files import read_lines
from urnet_ros.labels.label_set import name_key, nyu40
from urnet_ros.training.teach.patches import PatchEncoder, Patches
from urnet_ros.utils.resources import resource

_SHARPNESS = 110.0  # SigLIP's own scale, from cosines to logits


class WordClassifier:
    """A class scores as the best of its words does. Class 0 is whatever has no word."""

    def __init__(
        self, encoder: PatchEncoder, words: Mapping[int, Sequence[str]], classes: int
    ) -> None:
        self._classes = classes
        self._ids = torch.tensor([id_ for id_, own in words.items() for _ in own])
        self._text = encoder.siglip.embed_words([x for own in words.values() for x in own]).cpu()

    def __call__(self, patches: Patches) -> Tensor:
        """Each patch's probability of each class."""
        scores = _SHARPNESS * patches.siglip @ self._text.T
        best = scores.new_full((len(scores), self._classes), -torch.inf)
        return best.scatter_reduce(1, self._ids.expand_as(scores), scores, "amax").softmax(1)


def plain_words(names: Sequence[str]) -> list[str]:
    """Class names as words to look for, without those that name no thing, such as otherprop."""
    return [x.replace("_", " ") for x in names if not name_key(x).startswith("other")]


def other_words(taken: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """What else a room holds. Without such rivals, a word would claim every pixel."""
    listed = read_lines(resource("config") / "common_things.txt").values()
    rivals = {name_key(x): x for x in plain_words([*known, *nyu40().names, *listed])}
    keys = [name_key(word).removesuffix("s") for word in taken]
    return [word for key, word in rivals.items() if key.removesuffix("s") not in keys]
