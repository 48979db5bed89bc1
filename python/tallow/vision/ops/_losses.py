"""The losses of detectors."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn import functional
from tallow.vision.ops.boxes import _distance, _generalized


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction must be none, mean or sum, not {reduction!r}")
    return losses if reduction == "none" else losses.sum() / (max(losses.numel(), 1) if reduction == "mean" else 1)


def sigmoid_focal_loss(
    inputs: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2, reduction: str = "none"
) -> Tensor:
    """Returns the binary cross entropy of logits, weighted down where they are already right (Lin et al. 2017)."""
    if alpha != -1 and not 0 <= alpha <= 1:
        raise ValueError(f"alpha must be from 0 to 1, or -1 for no weighting, not {alpha}")
    wrong = inputs.sigmoid() * (1 - 2 * targets) + targets
    losses = functional.binary_cross_entropy_with_logits(inputs, targets, reduction="none") * wrong**gamma
    return _reduced(losses if alpha < 0 else losses * (alpha * targets + (1 - alpha) * (1 - targets)), reduction)


def generalized_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """Returns one less the generalized IoU of corresponding boxes."""
    return _reduced(1 - _generalized(boxes1, boxes2, eps), reduction)


def distance_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """Returns one less the distance IoU of corresponding boxes."""
    return _reduced(1 - _distance(boxes1, boxes2, eps), reduction)


def complete_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """Returns one less the complete IoU of corresponding boxes."""
    return _reduced(1 - _distance(boxes1, boxes2, eps, complete=True), reduction)
