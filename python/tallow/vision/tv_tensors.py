"""Tensors that tell the v2 transforms what they hold. Arithmetic on them gives plain tensors."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from PIL import Image as _Pillow

from tallow import _C, _core
from tallow._C import Tensor
from tallow.vision.transforms.functional import pil_to_tensor


class TVTensor(Tensor):
    """A tensor with a meaning, which `clone`, `detach` and `to` keep."""

    _least_dimensions = 2
    __torch_function__: Any = _C._disabled_torch_function_impl

    def __new__(cls, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool | None = None) -> Self:
        data = pil_to_tensor(data) if isinstance(data, _Pillow.Image) else data
        tensor = _core.as_tensor(
            np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data, dtype=dtype, device=device
        )
        if tensor.ndim < 2:
            raise ValueError(f"{cls.__name__} has the shape (..., H, W), not {tuple(tensor.shape)}")
        result = (tensor[None] if tensor.ndim < cls._least_dimensions else tensor).as_subclass(cls)
        return result if requires_grad is None else result.requires_grad_(requires_grad)  # type: ignore[return-value]

    def __init__(self, data: Any, **options: Any) -> None:
        pass

    def clone(self, **options: Any) -> Self:
        return super().clone(**options).as_subclass(type(self))

    def detach(self) -> Self:
        return super().detach().as_subclass(type(self))

    def to(self, *args: Any, **options: Any) -> Self:
        return super().to(*args, **options).as_subclass(type(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self), (self.as_subclass(Tensor),)


class Image(TVTensor):
    """An image, or a batch of them: (..., C, H, W)."""

    _least_dimensions = 3


class Video(Image):
    """Frames that are all transformed alike: (..., T, C, H, W)."""


class Mask(TVTensor):
    """Labels for each pixel, (..., H, W), which move with their image but are never blended or recoloured."""


def wrap(wrappee: Tensor, *, like: TVTensor) -> Any:
    """Returns a tensor as the same kind as another."""
    return wrappee.as_subclass(type(like))


def __getattr__(name: str) -> Any:
    reason = ": Tallow's transforms move images and masks only" if name in ("BoundingBoxes", "KeyPoints") else ""
    raise AttributeError(f"torchvision.tv_tensors has no {name}{reason}")
