"""The transforms as functions."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

import tallow
from tallow import Tensor


def _pixels(image: Image.Image) -> np.ndarray[Any, Any]:
    if image.mode == "1":
        image = image.convert("L")
    return np.array(image, dtype=np.uint16 if image.mode.startswith("I;16") else None)


def to_tensor(pic: Any) -> Tensor:
    """Turns a Pillow image or an (H, W, C) array into a (C, H, W) tensor; bytes become floats from 0 to 1."""
    pixels = _pixels(pic) if isinstance(pic, Image.Image) else pic
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"to_tensor takes a Pillow image or a NumPy array, not {type(pic).__name__}")
    if pixels.ndim not in (2, 3):
        raise ValueError(f"to_tensor takes an array of shape (H, W) or (H, W, C), not {pixels.shape}")
    planes = tallow.from_numpy(np.ascontiguousarray(pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)))
    return planes / 255 if pixels.dtype == np.uint8 else planes


def _per_channel(values: Any, like: Tensor) -> Tensor:
    result = tallow.as_tensor(values, dtype=like.dtype, device=like.device)
    return result.view(-1, 1, 1) if result.ndim == 1 else result


def normalize(tensor: Tensor, mean: Any, std: Any, inplace: bool = False) -> Tensor:
    """Returns (tensor - mean) / std for images (..., C, H, W), with a mean and a deviation for each channel."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"normalize takes a floating-point tensor, not {kind}; apply ToTensor first")
    if tensor.ndim < 3:
        raise ValueError(f"normalize takes images of shape (..., C, H, W), not {tuple(tensor.shape)}")
    shift, scale = _per_channel(mean, tensor), _per_channel(std, tensor)
    if not (all(std) if isinstance(std, list | tuple) else scale.all()):
        raise ValueError(f"normalize would divide by zero: std is {std}")
    if shift.ndim == 3 and shift.shape[0] > tensor.shape[-3]:  # broadcasting would make up channels
        raise RuntimeError(f"normalize: {shift.shape[0]} means do not match an image of shape {tuple(tensor.shape)}")
    return (tensor.sub_(shift) if inplace else tensor - shift).div_(scale)
