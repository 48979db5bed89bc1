"""The distance IoU as a loss (Zheng et al. 2020)."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.vision.ops._utils import reduced
from tallow.vision.ops.boxes import _distance


def distance_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """Returns one less the distance IoU of corresponding boxes."""
    return reduced(1 - _distance(boxes1, boxes2, eps), reduction)
