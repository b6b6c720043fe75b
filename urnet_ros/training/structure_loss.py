"""The loss of salient-object detection."""

import torch
from torch import Tensor
from torch.nn import functional as F

_EDGE_KERNEL = 31  # target cells; pixels at loss.stride 1


def structure_loss(logits: Tensor, target: Tensor) -> Tensor:
    """F3Net's loss: cross-entropy plus IoU, both weighting pixels near an edge up to 6 times."""
    if logits.shape[1] != 2:
        raise ValueError(f"the structure loss needs 2 classes; the data has {logits.shape[1]}")
    labelled = target.sum(1, keepdim=True)  # 0 in padding
    truth = target[:, 1:] / labelled.clamp(min=1e-6)
    local_mean = truth
    for kernel in ((1, _EDGE_KERNEL), (_EDGE_KERNEL, 1)):
        local_mean = F.avg_pool2d(local_mean, kernel, 1, (kernel[0] // 2, kernel[1] // 2))
    weight = labelled * (1 + 5 * (local_mean - truth).abs())

    def weighted_sum(x: Tensor) -> Tensor:
        return (weight * x).sum((1, 2, 3))

    log_odds = logits[:, 1:] - logits[:, :1]
    bce = F.binary_cross_entropy_with_logits(log_odds, truth, reduction="none")
    overlap = weighted_sum(log_odds.sigmoid() * truth)
    iou = (overlap + 1) / (weighted_sum(log_odds.sigmoid() + truth) - overlap + 1)
    return (weighted_sum(bce) / weighted_sum(torch.ones_like(bce)).clamp(min=1) + 1 - iou).mean()
