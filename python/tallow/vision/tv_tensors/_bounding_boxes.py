"""Boxes in an image."""

from __future__ import annotations

from enum import Enum
from typing import Any, Self

from tallow._C import Tensor
from tallow.vision.tv_tensors._tv_tensor import TVTensor


class BoundingBoxFormat(Enum):
    """What a box's numbers are: corners (XY), a centre (CXCY), a size (WH), and degrees anticlockwise (R)."""

    XYXY = "XYXY"
    XYWH = "XYWH"
    CXCYWH = "CXCYWH"
    XYWHR = "XYWHR"
    CXCYWHR = "CXCYWHR"
    XYXYXYXY = "XYXYXYXY"

    @classmethod
    def _missing_(cls, value: object) -> BoundingBoxFormat | None:
        return cls.__members__.get(str(value).upper())


def is_rotated_bounding_format(format: BoundingBoxFormat | str) -> bool:
    """Whether boxes of this format may lie at an angle."""
    return BoundingBoxFormat(format).value in ("XYWHR", "CXCYWHR", "XYXYXYXY")


def checked_clamping_mode(mode: str | None) -> str | None:
    """Returns its argument if that is a way to clamp."""
    if mode not in ("soft", "hard", None):
        raise ValueError(f"clamping_mode must be 'soft', 'hard' or None, not {mode!r}")
    return mode


class BoundingBoxes(TVTensor):
    """A box in each row, in an image whose (height, width) is `canvas_size`.

    Transforms cut down the boxes that they move over the edge, unless `clamping_mode` is None.
    """

    _described_by = ("format", "canvas_size", "clamping_mode")
    format: BoundingBoxFormat
    canvas_size: tuple[int, int]
    clamping_mode: str | None = "soft"

    def __new__(
        cls,
        data: Any,
        *,
        format: BoundingBoxFormat | str,
        canvas_size: tuple[int, int],
        clamping_mode: str | None = "soft",
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        boxes = super().__new__(cls, data, dtype=dtype, device=device, requires_grad=requires_grad)
        if is_rotated_bounding_format(format) and not boxes.is_floating_point():
            raise ValueError(f"rotated boxes must be floating point, not {boxes.dtype}")
        boxes.format, boxes.canvas_size = BoundingBoxFormat(format), canvas_size
        boxes.clamping_mode = checked_clamping_mode(clamping_mode)
        return boxes

    @classmethod
    def _shaped(cls, tensor: Tensor) -> Tensor:
        if tensor.ndim not in (1, 2):
            raise ValueError(f"BoundingBoxes are one row or several, not a tensor of shape {tuple(tensor.shape)}")
        return tensor[None] if tensor.ndim == 1 else tensor
