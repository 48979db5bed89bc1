"""Boxes, as rows (x1, y1, x2, y2) unless a format says otherwise: overlaps, conversions and suppression."""

from __future__ import annotations

import math

from tallow import _C, _core
from tallow._C import Tensor
from tallow.vision.ops import _box_convert


def box_convert(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    """Converts between two corners (xyxy), a corner and a size (xywh), and a centre and a size (cxcywh).

    Rotated boxes add degrees anticlockwise (xywhr, cxcywhr), or give all four corners (xyxyxyxy).
    """
    in_fmt, out_fmt = in_fmt.lower(), out_fmt.lower()
    for formats, convert in {
        _box_convert.UPRIGHT: _box_convert.upright,
        _box_convert.ROTATED: _box_convert.rotated,
    }.items():
        if in_fmt in formats and out_fmt in formats:
            return boxes.clone() if in_fmt == out_fmt else convert(boxes, in_fmt, out_fmt)
    raise ValueError(
        f"boxes convert among {_box_convert.UPRIGHT} or {_box_convert.ROTATED}, not from {in_fmt} to {out_fmt}"
    )


def _corners(boxes: Tensor) -> tuple[Tensor, Tensor]:
    if boxes.shape[-1:] != (4,):
        raise ValueError(f"boxes have the shape (..., 4), not {tuple(boxes.shape)}")
    return boxes[..., :2], boxes[..., 2:]


def _sides(boxes: Tensor) -> Tensor:
    """Returns (width, height) in a type that their product does not overflow."""
    low, high = _corners(boxes)
    wide = _core.promote_types(boxes.dtype, _core.float32 if boxes.is_floating_point() else _core.int32)
    return high.to(wide) - low.to(wide)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def box_area(boxes: Tensor, fmt: str = "xyxy") -> Tensor:
    """Returns each box's area."""
    if fmt in _box_convert.ROTATED:
        return _area(box_convert(boxes, fmt, "xywhr")[..., 2:4])
    return _area(_sides(box_convert(boxes, fmt, "xyxy")))


def _overlap_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    shared = _core.cat([_core.maximum(a[..., :2], b[..., :2]), _core.minimum(a[..., 2:], b[..., 2:])], -1)
    overlap = _area(_sides(shared).clamp(min=0))
    return overlap, _area(_sides(a)) + _area(_sides(b)) - overlap


def _hull(a: Tensor, b: Tensor) -> Tensor:
    """The sides of the smallest box around both."""
    return _sides(_core.cat([_core.minimum(a[..., :2], b[..., :2]), _core.maximum(a[..., 2:], b[..., 2:])], -1))


def _generalized(a: Tensor, b: Tensor, eps: float = 0) -> Tensor:
    (overlap, union), hull = _overlap_and_union(a, b), _area(_hull(a, b))
    return overlap / (union + eps) - (hull - union) / (hull + eps)


def _distance(a: Tensor, b: Tensor, eps: float, complete: bool = False) -> Tensor:
    overlap, union = _overlap_and_union(a, b)
    iou, apart = overlap / (union + eps), (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    score = iou - apart.square().sum(-1) / (_hull(a, b).square().sum(-1) + eps)
    if not complete:
        return score
    first, second = (_core.atan(sides[..., 0] / sides[..., 1]) for sides in (_sides(a), _sides(b)))
    unlike = (2 / math.pi * (first - second)).square()
    return score - (unlike / (1 - iou + unlike + eps)).detach() * unlike


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """Returns the intersection over the union for every pair, as an (N, M) matrix."""
    a, b = box_convert(boxes1, fmt, "xyxy"), box_convert(boxes2, fmt, "xyxy")
    overlap, union = _overlap_and_union(a.unsqueeze(-2), b.unsqueeze(-3))
    return overlap / union


def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """Returns for every pair the IoU, less the empty share of the box around both."""
    return _generalized(boxes1.unsqueeze(-2), boxes2.unsqueeze(-3))


def distance_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """Returns for every pair the IoU, less a penalty for the distance of the centres."""
    return _distance(boxes1.unsqueeze(-2), boxes2.unsqueeze(-3), eps)


def complete_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """Returns for every pair the distance IoU, less a penalty for unlike shapes."""
    return _distance(boxes1.unsqueeze(-2), boxes2.unsqueeze(-3), eps, complete=True)


def clip_boxes_to_image(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """Cuts boxes down to an image of (height, width)."""
    return _core.minimum(boxes.clamp(min=0), boxes.new_tensor([size[1], size[0]] * 2))


def remove_small_boxes(boxes: Tensor, min_size: float) -> Tensor:
    """Returns the indices of the boxes whose sides both reach `min_size`."""
    return (_sides(boxes) >= min_size).all(1).argwhere()[:, 0]


def masks_to_boxes(masks: Tensor) -> Tensor:
    """Returns the tightest box around each of (N, H, W) masks; an empty mask gives zeros."""
    filled = masks != 0
    lines = [filled.any(1).int(), filled.any(2).int()]
    ends = [line.shape[1] - 1 - line.flip(1).argmax(1) for line in lines]
    return (_core.stack([line.argmax(1) for line in lines] + ends, 1) * lines[0].amax(1, keepdim=True)).float()


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Returns, best first, the indices of the boxes that no better kept box overlaps by more than the threshold."""
    return _C._nms(boxes, scores, None, iou_threshold)


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """Applies `nms` within each category of `idxs`, and returns the kept indices best first."""
    return _C._nms(boxes, scores, idxs, iou_threshold)
