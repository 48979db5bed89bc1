"""Between Pillow images, arrays and tensors, and between the ranges of their values."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from tallow import _core
from tallow._C import Tensor

_BELOW_ONE = 1 - 1e-3  # scaling by (top + this) and truncating gives every level an equal share of 0 to 1
_MODES = {  # by channels and element type; the first is the default
    (1, "uint8"): ("L",),
    (1, "int16"): ("I;16",),
    (1, "uint16"): ("I;16",),
    (1, "int32"): ("I",),
    (1, "float32"): ("F",),
    (2, "uint8"): ("LA",),
    (3, "uint8"): ("RGB", "YCbCr", "HSV"),
    (4, "uint8"): ("RGBA", "CMYK", "RGBX"),
}


def is_pillow(img: Any) -> bool:
    """Tells a Pillow image from a tensor (..., H, W), and refuses anything else."""
    if isinstance(img, Image.Image):
        return True
    if not isinstance(img, Tensor):
        raise TypeError(f"expected a Pillow image or a tensor, not {type(img).__name__}; ToPILImage converts arrays")
    if img.ndim < 2:
        raise TypeError(f"an image has the shape (..., H, W), not {tuple(img.shape)}")
    return False


def top_value(dtype: _core.dtype) -> int:
    """Returns the value that stands for full brightness."""
    return 1 if dtype.is_floating_point or dtype == _core.bool else int(_core.iinfo(dtype).max)


def as_batch(img: Tensor) -> Tensor:
    """Returns (N, C, H, W), in a type that filters can compute in."""
    return as_floats(img).reshape(img.shape[:-3].numel(), *get_dimensions(img))


def as_floats(img: Tensor) -> Tensor:
    """Returns the same numbers in a type that filters can compute in."""
    return img if img.dtype in (_core.float32, _core.float64) else img.float()


def from_floats(values: Tensor, dtype: _core.dtype) -> Tensor:
    """Undoes `as_floats`, rounding to the nearest level; a trace of True is True."""
    if not dtype.is_floating_point and dtype != _core.bool:
        values = values.clamp(0, 255).round() if dtype == _core.uint8 else values.round()
    return values.to(dtype)


def get_dimensions(img: Any) -> list[int]:
    """Returns [channels, height, width]."""
    if is_pillow(img):
        return [len(img.getbands()), img.height, img.width]
    return [img.shape[-3] if img.ndim > 2 else 1, *img.shape[-2:]]


def get_image_size(img: Any) -> list[int]:
    """Returns [width, height]."""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Any) -> int:
    """Returns how many channels an image has."""
    return get_dimensions(img)[0]


def planes(pixels: np.ndarray[Any, Any]) -> Tensor:
    """Turns an (H, W) or (H, W, C) array into a (C, H, W) tensor."""
    if pixels.ndim not in (2, 3):
        raise ValueError(f"an image's array has the shape (H, W) or (H, W, C), not {pixels.shape}")
    pixels = pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)
    return _core.from_numpy(np.array(pixels, dtype=pixels.dtype.newbyteorder("="), order="C"))


def pil_to_tensor(pic: Any) -> Tensor:
    """Turns a Pillow image into a (C, H, W) tensor of the same values."""
    if not isinstance(pic, Image.Image):
        raise TypeError(f"pil_to_tensor takes a Pillow image, not {type(pic).__name__}")
    pixels = np.asarray(pic)
    return planes(pixels.view(np.uint8) != 0 if pic.mode == "1" else pixels)  # Pillow's True is the byte 255


def to_tensor(pic: Any) -> Tensor:
    """Turns a Pillow image or an (H, W, C) array into a (C, H, W) tensor; bytes become floats from 0 to 1."""
    if isinstance(pic, Image.Image):
        pic = np.asarray(pic.convert("L") if pic.mode == "1" else pic)
    if not isinstance(pic, np.ndarray):
        raise TypeError(f"to_tensor takes a Pillow image or a NumPy array, not {type(pic).__name__}")
    return planes(pic) / 255 if pic.dtype == np.uint8 else planes(pic)


def to_pil_image(pic: Any, mode: str | None = None) -> Image.Image:
    """Turns a (C, H, W) tensor or an (H, W, C) array into a Pillow image; floats are taken to run from 0 to 1."""
    if isinstance(pic, Tensor):
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).detach().cpu().numpy()
    if not isinstance(pic, np.ndarray):
        raise TypeError(f"to_pil_image takes a tensor or a NumPy array, not {type(pic).__name__}")
    channels = pic.shape[2] if pic.ndim == 3 else 1
    if pic.ndim not in (2, 3) or channels > 4:
        raise ValueError(f"to_pil_image takes one image of up to 4 channels, not (H, W, C) = {pic.shape}")
    if pic.dtype.kind == "f" and mode != "F":
        pic = (pic * 255).astype(np.uint8)
    modes = _MODES.get((channels, pic.dtype.name))
    if modes is None:
        raise TypeError(f"Pillow has no mode for {channels} channels of {pic.dtype}")
    if mode is not None and mode not in modes:
        raise ValueError(f"{channels} channels of {pic.dtype} make the mode {' or '.join(modes)}, not {mode}")
    return Image.frombytes(mode or modes[0], (pic.shape[1], pic.shape[0]), pic.tobytes())


def convert_image_dtype(image: Tensor, dtype: _core.dtype = _core.float32) -> Tensor:
    """Changes the type and scales the values with it: floats run to 1, integers to their type's maximum."""
    if not isinstance(image, Tensor):
        raise TypeError(f"convert_image_dtype takes a tensor, not {type(image).__name__}")
    if image.dtype == dtype or (image.is_floating_point() and dtype.is_floating_point):
        return image.to(dtype)
    old, new = top_value(image.dtype), top_value(dtype)
    if dtype.is_floating_point:
        return image.to(dtype) / old
    if dtype == _core.uint16 or image.dtype == _core.uint16:  # which is stored, and has no arithmetic
        wide = (
            image.double() * (new + _BELOW_ONE) if image.is_floating_point() else image.long() * (new + 1) // (old + 1)
        )
        return wide.to(dtype)
    if image.is_floating_point():
        if new * _core.finfo(image.dtype).eps > 1:
            raise RuntimeError(f"{image.dtype} is too coarse to be scaled to the range of {dtype}")
        return (image * (new + _BELOW_ONE)).to(dtype)
    if old > new:
        return (image // ((old + 1) // (new + 1))).to(dtype)
    return image.to(dtype) * ((new + 1) // (old + 1))


def _per_channel(values: Any, like: Tensor) -> Tensor:
    result = _core.as_tensor(values, dtype=like.dtype, device=like.device)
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
