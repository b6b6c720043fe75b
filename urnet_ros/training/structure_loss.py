"""The loss of salient-object detection."""

import torch
from torch import Tensor
from torch.nn import functional as F

_EDGE_REACH = 31  # target cells; pixels at loss.stride 1


def structure_loss(logits: Tensor, target: Tensor) -> Tensor:
    """F3Net's loss: cross-entropy plus IoU, both weighing pixels near an edge up to six times."""
    if logits.shape[1] != 2:
        raise ValueError(f"the structure loss needs 2 classes; the data has {logits.shape[1]}")
    labelled = target.sum(1, keepdim=True)  # 0 in padding
    truth = target[:, 1:] / labelled.clamp(min=1e-6)
    nearby = truth
    for kernel in ((1, _EDGE_REACH), (_EDGE_REACH, 1)):
        nearby = F.avg_pool2d(nearby, kernel, 1, (kernel[0] // 2, kernel[1] // 2))
    weight = labelled * (1 + 5 * (nearby - truth).abs())

    def total(x: Tensor) -> Tensor:
        return (weight * x).sum((1, 2, 3))

    odds = logits[:, 1:] - logits[:, :1]
    entropy = F.binary_cross_entropy_with_logits(odds, truth, reduction="none")
    overlap = total(odds.sigmoid() * truth)
    iou = (overlap + 1) / (total(odds.sigmoid() + truth) - overlap + 1)
    return (total(entropy) / total(torch.ones_like(odds)).clamp(min=1) + 1 - iou).mean()
