"""Points in an image."""

from __future__ import annotations

from typing import Any, Self

from tallow._C import Tensor
from tallow.vision.tv_tensors._tv_tensor import TVTensor


class KeyPoints(TVTensor):
    """Points (..., 2), as (x, y), in an image whose (height, width) is `canvas_size`."""

    _described_by = ("canvas_size",)
    canvas_size: tuple[int, int]

    def __new__(
        cls,
        data: Any,
        *,
        canvas_size: tuple[int, int],
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        points = super().__new__(cls, data, dtype=dtype, device=device, requires_grad=requires_grad)
        points.canvas_size = canvas_size
        return points

    @classmethod
    def _shaped(cls, tensor: Tensor) -> Tensor:
        if tensor.shape[-1:] != (2,):
            raise ValueError(f"KeyPoints have the shape (..., 2), not {tuple(tensor.shape)}")
        return tensor[None] if tensor.ndim == 1 else tensor
