"""The formats of boxes."""

from __future__ import annotations

from tallow import _core
from tallow._C import Tensor

UPRIGHT, ROTATED = ("xyxy", "xywh", "cxcywh"), ("xywhr", "cxcywhr", "xyxyxyxy")


def upright(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    """Converts by way of two corners."""
    if boxes.shape[-1:] != (4,):
        raise ValueError(f"boxes have the shape (..., 4), not {tuple(boxes.shape)}")
    a, b = boxes[..., :2], boxes[..., 2:]
    if in_fmt != "xyxy":
        a, b = (a, a + b) if in_fmt == "xywh" else (a - b / 2, a + b / 2)
    if out_fmt != "xyxy":
        a, b = a if out_fmt == "xywh" else (a + b) / 2, b - a
    return _core.cat([a, b], -1)


def rotated(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    """Converts by way of a corner and the two sides that start there, as vectors."""
    if in_fmt == "xyxyxyxy":
        first, second, third, _ = boxes.split(2, -1)
        across, down = second - first, third - second
        lengths = [side.square().sum(-1, keepdim=True).sqrt() for side in (across, down)]
        shape = _core.cat([*lengths, _core.atan2(-across[..., 1:], across[..., :1]).rad2deg()], -1)
    else:
        first, shape = boxes[..., :2], boxes[..., 2:]
        width, height, degrees = shape.split(1, -1)
        cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
        across, down = width * _core.cat([cos, -sin], -1), height * _core.cat([sin, cos], -1)
        first = first - (across + down) / 2 if in_fmt == "cxcywhr" else first
    if out_fmt == "xyxyxyxy":
        return _core.cat([first, first + across, first + across + down, first + down], -1)
    return _core.cat([first + (across + down) / 2 if out_fmt == "cxcywhr" else first, shape], -1)
