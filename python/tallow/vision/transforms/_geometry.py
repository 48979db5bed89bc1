"""Resizing, cropping, padding and flipping, of Pillow images and of tensors (..., H, W)."""

from __future__ import annotations

import numbers
from enum import Enum
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from tallow import _core
from tallow._C import Tensor
from tallow.nn import functional
from tallow.vision.transforms._convert import as_batch, from_floats, get_dimensions, is_pillow


class InterpolationMode(Enum):
    """How pixels between the old ones are found; box and hamming are for Pillow images alone."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"

    @classmethod
    def _missing_(cls, value: object) -> InterpolationMode | None:
        """Older programs pass Pillow's constants."""
        return cls[Image.Resampling(value).name] if isinstance(value, int) else None


NEAREST, BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR
pil_modes_mapping = {mode: Image.Resampling[mode.name.removesuffix("_EXACT")] for mode in InterpolationMode}


def pair(value: Any, name: str) -> tuple[Any, Any]:
    """Returns two numbers, given one or two."""
    if isinstance(value, str | dict):
        raise TypeError(f"{name} must be one number or two, not {value!r}")
    values = [value] if isinstance(value, numbers.Number) else list(value)
    if len(values) not in (1, 2):
        raise ValueError(f"{name} must be one number or two, not {value!r}")
    return values[0], values[-1]


def pillow_fill(fill: Any, img: Image.Image) -> Any:
    """Returns a number, or one for each channel, as Pillow wants it for this image."""
    channels, kind = len(img.getbands()), float if img.mode == "F" else int
    if isinstance(fill, str):
        return fill
    values = list(fill) if isinstance(fill, list | tuple) else [fill or 0]
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values, but the image has {channels} channels")
    return kind(values[0]) if channels == 1 else tuple(map(kind, values * (channels // len(values))))


def tensor_fill(fill: Any, img: Tensor) -> Tensor:
    """Returns a number, or one for each channel, as a tensor that broadcasts over this image."""
    values = _core.tensor(fill or 0, device=img.device).to(img.dtype)
    if values.numel() not in (1, get_dimensions(img)[0]):
        raise ValueError(f"fill has {values.numel()} values, but the image has {get_dimensions(img)[0]} channels")
    return values.view(()) if values.numel() == 1 else values.view(-1, 1, 1)


def resized(height: int, width: int, size: Any, max_size: int | None) -> tuple[int, int]:
    """Returns the (height, width) that `resize` gives."""
    if not isinstance(size, numbers.Integral | list | tuple) and not (size is None and max_size):
        raise TypeError(f"size must be an integer or a pair of them, not {size!r}")
    if isinstance(size, list | tuple) and len(size) != 1:
        if max_size is not None:
            raise ValueError(f"max_size goes with a size for the shorter side, not with {size}")
        return pair(size, "size")
    short, long = sorted((height, width))
    if size is not None:
        wanted = pair(size, "size")[0]
        if max_size is not None and max_size <= wanted:
            raise ValueError(f"max_size={max_size} must exceed size={size}")
        short, long = wanted, int(wanted * long / short)
    if max_size is not None and (size is None or long > max_size):
        short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def resize(
    img: Any, size: Any, interpolation: Any = BILINEAR, max_size: int | None = None, antialias: bool | None = True
) -> Any:
    """Resamples to (height, width), or so that the shorter side has one given length; Pillow always antialiases."""
    _, height, width = get_dimensions(img)
    mode, size = InterpolationMode(interpolation), resized(height, width, size, max_size)
    if size == (height, width):
        return img
    if is_pillow(img):
        return img.resize(size[::-1], pil_modes_mapping[mode])
    if mode.value in ("box", "hamming"):
        raise NotImplementedError(f"{mode.value} interpolation is for Pillow images, not for tensors")
    smooth = {"align_corners": False, "antialias": bool(antialias)} if "nearest" not in mode.value else {}
    batch = as_batch(img)
    batch = functional.interpolate(batch, size, mode=mode.value, **smooth)
    return from_floats(batch, img.dtype).reshape(*img.shape[:-2], *size)


def borders(padding: Any) -> tuple[int, ...]:
    """Returns (left, top, right, bottom), given those, (horizontal, vertical) or one width."""
    if not isinstance(padding, numbers.Number | list | tuple):
        raise TypeError(f"padding must be a number, a tuple or a list, not {padding!r}")
    four = isinstance(padding, list | tuple) and len(padding) == 4
    return tuple(padding) if four else pair(padding, "padding, unless it has four widths,") * 2  # type: ignore[arg-type]


def check_padding_mode(mode: str) -> None:
    """Refuses an unknown way to fill borders."""
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode must be constant, edge, reflect or symmetric, not {mode!r}")


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """Adds borders: one width, (horizontal, vertical) or (left, top, right, bottom). A negative width crops."""
    left, top, right, bottom = borders(padding)
    _, height, width = get_dimensions(img)
    if padding_mode == "constant":
        if is_pillow(img):
            return ImageOps.expand(img, (left, top, right, bottom), pillow_fill(fill, img))
        widths = (left, right, top, bottom)
        if not isinstance(fill, list | tuple):
            return functional.pad(img, widths, value=fill or 0)
        inside = functional.pad(img.new_ones(height, width, dtype=_core.bool), widths)
        return _core.where(inside, functional.pad(img, widths), tensor_fill(fill, img))
    check_padding_mode(padding_mode)

    def sources(length: int, before: int, after: int) -> Any:
        kept = np.arange(max(-before, 0), length - max(-after, 0))
        return np.pad(kept, (max(before, 0), max(after, 0)), padding_mode)  # type: ignore[call-overload]

    rows, columns = sources(height, top, bottom), sources(width, left, right)
    if not is_pillow(img):
        rows, columns = (_core.as_tensor(indices, device=img.device) for indices in (rows, columns))
        return img.index_select(-2, rows).index_select(-1, columns)
    result = img.crop((0, 0, len(columns), len(rows)))  # keeps the mode and the palette
    pixels = np.asarray(img).take(rows, 0).take(columns, 1)
    result.frombytes((np.packbits(pixels, axis=1) if img.mode == "1" else pixels).tobytes())
    return result


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cuts out a rectangle; what lies outside the image is zero."""
    if is_pillow(img):
        return img.crop((left, top, left + width, top + height))
    part = img[..., max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    above, before = min(max(-top, 0), height), min(max(-left, 0), width)
    missing = (before, above, width - before - part.shape[-1], height - above - part.shape[-2])
    return pad(part, missing) if any(missing) else part


def middle(canvas_size: Any, output_size: Any) -> tuple[int, int, int, int]:
    """Returns (top, left, height, width) of a centred rectangle."""
    rows, columns = (int(length) for length in pair(output_size, "size"))
    spare = canvas_size[0] - rows, canvas_size[1] - columns
    top, left = (round(extra / 2) if extra >= 0 else -(-extra // 2) for extra in spare)
    return top, left, rows, columns


def center_crop(img: Any, output_size: Any) -> Any:
    """Cuts out the middle, padding with zeros an image that is too small."""
    return crop(img, *middle(get_dimensions(img)[1:], output_size))


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Cuts out a rectangle and resizes it."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: Any) -> Any:
    """Swaps left and right."""
    return img.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if is_pillow(img) else img.flip(-1)


def vflip(img: Any) -> Any:
    """Swaps top and bottom."""
    return img.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if is_pillow(img) else img.flip(-2)


def five_crop(img: Any, size: Any) -> tuple[Any, ...]:
    """Cuts out the two upper corners, the two lower ones and the middle."""
    (_, height, width), (rows, columns) = get_dimensions(img), pair(size, "size")
    if rows > height or columns > width:
        raise ValueError(f"a crop of {(rows, columns)} does not fit into an image of {(height, width)}")
    corners = (crop(img, top, left, rows, columns) for top in (0, height - rows) for left in (0, width - columns))
    return (*corners, center_crop(img, size))


def ten_crop(img: Any, size: Any, vertical_flip: bool = False) -> tuple[Any, ...]:
    """Returns `five_crop` of the image and of its mirror image."""
    return five_crop(img, size) + five_crop(vflip(img) if vertical_flip else hflip(img), size)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Tensor:
    """Sets to `v` the rectangle of h rows and w columns that starts at row i and column j."""
    if is_pillow(img):
        raise TypeError("erase takes a tensor, not a Pillow image; apply ToTensor first")
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result
