"""Boxes of any format as their four corners (..., 4, 2), clockwise from the upper left, and back."""

from __future__ import annotations

import math
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.vision.ops import box_convert
from tallow.vision.tv_tensors import BoundingBoxFormat, is_rotated_bounding_format


def converted(boxes: Tensor, old_format: Any, new_format: Any) -> Tensor:
    """Changes the format and keeps the dtype: whole numbers are rounded down."""
    old, new = BoundingBoxFormat(old_format), BoundingBoxFormat(new_format)
    if is_rotated_bounding_format(old) != is_rotated_bounding_format(new):
        raise ValueError(f"boxes cannot be converted between {old.value} and {new.value}: only one is rotated")
    if old == new:
        return boxes
    if boxes.is_floating_point():
        return box_convert(boxes, old.value, new.value)
    edges = box_convert(boxes, old.value, "xyxy").to(boxes.dtype)
    return box_convert(edges, "xyxy", new.value).floor().to(boxes.dtype)


def corners(boxes: Tensor, format: Any) -> Tensor:
    """Returns the corners as floats."""
    boxes = boxes.to(_core.promote_types(boxes.dtype, _core.float32))
    if is_rotated_bounding_format(format):
        return converted(boxes, format, "XYXYXYXY").unflatten(-1, (4, 2))
    return converted(boxes, format, "XYXY")[..., [0, 1, 2, 1, 2, 3, 0, 3]].unflatten(-1, (4, 2))


def _axes(outline: Tensor) -> Tensor:
    """Returns two rows of unit length: along the first side, and at a right angle clockwise from it."""
    side = outline[..., 1, :] - outline[..., 0, :]
    angle = _core.atan2(side[..., 1], side[..., 0])
    return _core.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], -1).unflatten(-1, (2, 2))


def _rectangle(points: Tensor, counted: Tensor, axes: Tensor) -> Tensor:
    """Returns the corners of the smallest rectangle along the axes that holds the points that count."""
    along = points @ axes.transpose(-1, -2)
    low, high = along.masked_fill(~counted, math.inf).amin(-2), along.masked_fill(~counted, -math.inf).amax(-2)
    return corners(_core.cat([low, high], -1), "XYXY") @ axes


def squared(outline: Tensor) -> Tensor:
    """Returns the rectangle around a skewed outline that keeps the direction of its longer side."""
    first, second = ((outline[..., i + 1, :] - outline[..., i, :]).square().sum(-1) for i in (0, 1))
    across = _axes(outline[..., 1:, :]).flip(-2) * outline.new_tensor([[-1], [1]])
    axes = _core.where((first >= second)[..., None, None], _axes(outline), across)
    return _rectangle(outline, _core.ones_like(outline, dtype=_core.bool), axes)


def _visible(outline: Tensor, size: Tensor) -> Tensor:
    """Returns the smallest rectangle at the same angle that holds all of a rectangle that is on the canvas."""
    step = outline.roll(-1, -2) - outline
    step = step.masked_fill(step == 0, 1e-12)
    first, last = -outline / step, (size - outline) / step  # how far along each side it meets the canvas's edges
    enters = first.minimum(last).amax(-1, keepdim=True).clamp(min=0)
    leaves = first.maximum(last).amin(-1, keepdim=True).clamp(max=1)
    axes, canvas = _axes(outline), corners(_core.cat([size * 0, size]), "XYXY").expand_as(outline)
    own, other = outline @ axes.transpose(-1, -2), canvas @ axes.transpose(-1, -2)
    covered = ((other >= own.amin(-2, keepdim=True)) & (other <= own.amax(-2, keepdim=True))).all(-1, keepdim=True)
    points = _core.cat([outline + enters * step, outline + leaves * step, canvas], -2)
    counted = _core.cat([enters <= leaves, enters <= leaves, covered], -2)
    nearest = outline[..., :1, :].clamp(min=0).minimum(size).expand_as(outline)  # for a box that is wholly outside
    return _core.where(counted.any(-2, keepdim=True), _rectangle(points, counted, axes), nearest)


def boxes_around(outline: Tensor, format: Any, canvas_size: Any, clamping_mode: str | None) -> Tensor:
    """Undoes `corners` for points that have moved, and cuts the boxes down to the canvas unless the mode is None."""
    size = outline.new_tensor(list(canvas_size)[::-1])
    if not is_rotated_bounding_format(format):
        outline = outline if clamping_mode is None else outline.clamp(min=0).minimum(size)
        return converted(_core.cat([outline.amin(-2), outline.amax(-2)], -1), "XYXY", format)
    if clamping_mode == "hard" and ((outline < 0) | (outline > size)).any():
        raise NotImplementedError("Tallow has no clamping_mode='hard' for rotated boxes that cross the image's edge")
    outline = outline if clamping_mode is None else _visible(outline, size)
    return converted(outline.flatten(-2), "XYXYXYXY", format)


def clamped(boxes: Tensor, format: Any, canvas_size: Any, clamping_mode: str | None) -> Tensor:
    """Returns the boxes cut down to the canvas."""
    if clamping_mode is None:
        return boxes.clone()
    if is_rotated_bounding_format(format):
        return boxes_around(corners(boxes, format), format, canvas_size, clamping_mode).to(boxes.dtype)
    limits = boxes.new_tensor(list(canvas_size)[::-1] * 2)
    return converted(converted(boxes, format, "XYXY").clamp(min=0).minimum(limits), "XYXY", format)
