"""Image files as (C, H, W) tensors, through Pillow."""

from __future__ import annotations

import io
import os
from enum import Enum
from typing import Any

import numpy as np
from PIL import ImageOps

from tallow import _core
from tallow._C import Tensor
from tallow._files import atomic_write
from tallow.vision import _images
from tallow.vision.transforms.functional import pil_to_tensor, to_pil_image

_Path = str | os.PathLike[str]


class ImageReadMode(Enum):
    """The channels that a decoded image is to have."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


def read_file(path: _Path) -> Tensor:
    """Returns a file's bytes as a tensor."""
    return _core.from_numpy(np.fromfile(path, np.uint8))


def write_file(filename: _Path, data: Tensor) -> None:
    """Writes a tensor of bytes, whole or not at all."""
    content = _bytes(data)
    with atomic_write(filename) as file:
        file.write(content)


def _bytes(data: Tensor) -> bytes:
    if data.dtype != _core.uint8 or data.ndim != 1:
        raise RuntimeError(f"a file's bytes are one row of torch.uint8, not {tuple(data.shape)} of {data.dtype}")
    return bytes(data.cpu().numpy().tobytes())


def decode_image(input: Any, mode: Any = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """Decodes a file, given its path or its bytes as a tensor."""
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) else ImageReadMode(mode)
    with io.BytesIO(_bytes(input)) if isinstance(input, Tensor) else open(input, "rb") as file:
        image = _images.decode(file, "given as bytes" if isinstance(input, Tensor) else input)
    if apply_exif_orientation:
        ImageOps.exif_transpose(image, in_place=True)
    own = "L" if image.mode == "1" else image.mode
    wanted = (own, "L", "LA", "RGB", "RGBA")[mode.value]
    return pil_to_tensor(image if wanted == image.mode else _images.convert(image, wanted))


def read_image(path: _Path, mode: Any = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """Reads and decodes a file."""
    return decode_image(path, mode, apply_exif_orientation)


def decode_jpeg(
    input: Any, mode: Any = ImageReadMode.UNCHANGED, device: Any = "cpu", apply_exif_orientation: bool = False
) -> Any:
    """Decodes bytes, or a list of them, on the CPU and moves the result to the device."""
    if isinstance(input, list):
        return [decode_jpeg(one, mode, device, apply_exif_orientation) for one in input]
    return decode_image(input, mode, apply_exif_orientation).to(device)


decode_png = decode_image


def _encode(image: Tensor, format: str, **options: Any) -> Tensor:
    if image.dtype != _core.uint8 or image.ndim != 3:
        raise RuntimeError(f"a {format} is made from (C, H, W) torch.uint8, not {tuple(image.shape)} of {image.dtype}")
    file = io.BytesIO()
    to_pil_image(image).save(file, format, **options)
    return _core.from_numpy(np.frombuffer(file.getvalue(), np.uint8).copy())


def encode_png(input: Tensor, compression_level: int = 6) -> Tensor:
    """Returns the bytes of a PNG file."""
    if not 0 <= compression_level <= 9:
        raise RuntimeError(f"compression_level must be from 0 to 9, not {compression_level}")
    return _encode(input, "PNG", compress_level=compression_level)


def encode_jpeg(input: Tensor, quality: int = 75) -> Tensor:
    """Returns the bytes of a JPEG file."""
    if not 1 <= quality <= 100:
        raise ValueError(f"quality must be from 1 to 100, not {quality}")
    return _encode(input, "JPEG", quality=quality)


def write_png(input: Tensor, filename: _Path, compression_level: int = 6) -> None:
    """Writes an image as a PNG file."""
    write_file(filename, encode_png(input, compression_level))


def write_jpeg(input: Tensor, filename: _Path, quality: int = 75) -> None:
    """Writes an image as a JPEG file."""
    write_file(filename, encode_jpeg(input, quality))
