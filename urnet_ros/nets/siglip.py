"""SigLIP 2 as a dense model: an embedding for each patch, in the space of its text embeddings."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from urnet_ros.backbones import SIGLIP
from urnet_ros.nets.hub_models import load_pretrained
from urnet_ros.utils.parallel import batches

PATCH = 16
_PROMPTS = ("a photo of a {}.", "a close-up photo of a {}.")
_TEXT_LENGTH = 64  # It was trained on text padded to this many tokens.


class DenseSiglip:
    """Each patch's value goes through the pooling head by itself, as in MaskCLIP."""

    def __init__(self, device: torch.device) -> None:
        self._model = load_pretrained("SiglipModel", SIGLIP).to(device)
        self._device = device

    @torch.no_grad()
    def embed_words(self, words: Sequence[str]) -> Tensor:
        """One unit vector for each."""
        tokenizer = load_pretrained("AutoTokenizer", SIGLIP)
        texts = [prompt.format(word.lower()) for word in words for prompt in _PROMPTS]
        padding = {"padding": "max_length", "max_length": _TEXT_LENGTH, "truncation": True}
        ids = (tokenizer(x, return_tensors="pt", **padding).input_ids for x in batches(texts, 16))
        each = torch.cat([self._model.text_model(x.to(self._device)).pooler_output for x in ids])
        return F.normalize(F.normalize(each).unflatten(0, (len(words), -1)).sum(1))

    @torch.no_grad()
    def embed_patches(self, rgb: Tensor, affinity: Tensor) -> Tensor:
        """Unit vectors for one image of 0 to 255. Each patch averages others by `affinity`."""
        vision = self._model.vision_model
        tokens = vision(rgb / 127.5 - 1, interpolate_pos_encoding=True).last_hidden_state[0]
        attention = vision.head.attention
        weight, bias = (x.chunk(3)[2] for x in (attention.in_proj_weight, attention.in_proj_bias))
        values = attention.out_proj(F.linear(affinity @ tokens, weight, bias))
        return F.normalize(values + vision.head.mlp(vision.head.layernorm(values)))
