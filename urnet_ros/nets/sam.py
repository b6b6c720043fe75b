"""Segment Anything: a mask from a box, or from points on a thing."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional as F

from urnet_ros.backbones import SAM
from urnet_ros.nets.hub_models import load_pretrained
from urnet_ros.nets.layers import resize

_SIDE = 1024
_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Sam:
    """A CPU takes some seconds for each image."""

    def __init__(self, device: str) -> None:
        self._device, self._model = device, load_pretrained("SamModel", SAM).to(device)

    @torch.no_grad()
    def masks(
        self, rgb: np.ndarray, prompts: Sequence[tuple[bool, np.ndarray]]
    ) -> Iterator[np.ndarray]:
        """Each prompt says whether it is a box, and has that box's corners or its points (Nx2)."""
        scale = _SIDE / max(rgb.shape[:2])
        height, width = (round(side * scale) for side in rgb.shape[:2])
        pixels = (torch.tensor(rgb) - torch.tensor(_MEAN)) / torch.tensor(_STD)
        pixels = resize(pixels.permute(2, 0, 1)[None].to(self._device), (height, width))
        image = self._model.get_image_embeddings(
            F.pad(pixels, [0, _SIDE - width, 0, _SIDE - height])
        )
        for is_box, points in prompts:
            scaled = torch.tensor(points * scale, dtype=torch.float32, device=self._device)
            prompt = (
                {"input_boxes": scaled.view(1, 1, 4)}
                if is_box
                else {"input_points": scaled[None, None]}
            )
            # One point may mean a part or a whole, so SAM offers three masks for it.
            found = self._model(image_embeddings=image, multimask_output=len(points) == 1, **prompt)
            best = found.pred_masks[0, 0, found.iou_scores.argmax()]
            logits = resize(best[None, None], (_SIDE, _SIDE))[..., :height, :width]
            yield (resize(logits, rgb.shape[:2])[0, 0] > 0).cpu().numpy()
