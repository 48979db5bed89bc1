"""The generalized IoU as a loss (Rezatofighi et al. 2019)."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.vision.ops._utils import reduced
from tallow.vision.ops.boxes import _generalized


def generalized_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """Returns one less the generalized IoU of corresponding boxes."""
    return reduced(1 - _generalized(boxes1, boxes2, eps), reduction)
