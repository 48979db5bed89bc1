"""Image files as (C, H, W) tensors, through Pillow."""

from __future__ import annotations

import io
import os
from enum import Enum
from typing import IO, Any

import numpy as np
from PIL import Image

from tallow import _core
from tallow._C import Tensor
from tallow._files import atomic_write
from tallow.vision import _images
from tallow.vision.io import _formats
from tallow.vision.transforms._convert import planes, to_pil_image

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


def _pixels(file: IO[bytes], image: Image.Image, mode: str | None) -> Any:
    """Returns (H, W, C), or (frames, H, W, C) for an animation, with the channels of a mode or with the file's own."""
    if image.format == "GIF":
        frames = _formats.gif_frames(image, mode or "RGB")
        return frames[0] if len(frames) == 1 else frames
    if mode in ("L", "LA"):
        image.draft("L", None)  # a JPEG holds its luminance
    image.load()
    if image.format == "PNG" and (deep := _formats.deep_png(file, image)) is not None:
        return _formats.deep_as(deep, mode) if mode else deep
    mode = mode or ("L" if image.mode == "1" else image.mode)
    pixels = np.atleast_3d(np.asarray(image if mode == image.mode else _images.convert(image, mode)))
    return 255 - pixels if (image.format, mode) == ("JPEG", "CMYK") else pixels  # as stored; Pillow inverts them


def decode_image(input: Any, mode: Any = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """Decodes a file, given its path or its bytes as a tensor. A PNG of 16 bits keeps them, as torch.uint16."""
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) else ImageReadMode(mode)
    with (
        io.BytesIO(_bytes(input)) if isinstance(input, Tensor) else open(input, "rb") as file,
        _images.reading(file, "given as bytes" if isinstance(input, Tensor) else input) as image,
    ):
        pixels = _pixels(file, image, (None, "L", "LA", "RGB", "RGBA")[mode.value])
        if pixels.ndim == 4:
            return _core.stack([planes(frame) for frame in pixels])
        return planes(_formats.upright(pixels, image) if apply_exif_orientation else pixels)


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


def decode_png(input: Tensor, mode: Any = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Tensor:
    """Decodes the bytes of a PNG file."""
    return decode_image(input, mode, apply_exif_orientation)


def decode_gif(input: Tensor) -> Tensor:
    """Decodes the bytes of a GIF file to (3, H, W), or (frames, 3, H, W) if it has several."""
    return decode_image(input)


def decode_webp(input: Tensor, mode: Any = ImageReadMode.UNCHANGED) -> Tensor:
    """Decodes the bytes of a WebP file."""
    return decode_image(input, mode)


def decode_avif(input: Tensor, mode: Any = ImageReadMode.UNCHANGED) -> Tensor:
    """Decodes the bytes of an AVIF file to 8 bits a channel; Pillow reads those from release 11.3."""
    return decode_image(input, mode)


def decode_heic(input: Tensor, mode: Any = ImageReadMode.UNCHANGED) -> Tensor:
    """Decodes the bytes of a HEIC file, once a plug-in such as pillow-heif has taught Pillow the format."""
    if ".heic" not in Image.registered_extensions():
        raise NotImplementedError("decode_heic needs a plug-in for Pillow: call pillow_heif.register_heif_opener()")
    return decode_image(input, mode)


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


def encode_jpeg(input: Any, quality: int = 75) -> Any:
    """Returns the bytes of a JPEG file, or a list of them for a list of images."""
    if isinstance(input, list):
        return [encode_jpeg(one, quality) for one in input]
    if not 1 <= quality <= 100:
        raise ValueError(f"quality must be from 1 to 100, not {quality}")
    return _encode(input, "JPEG", quality=quality)


def write_png(input: Tensor, filename: _Path, compression_level: int = 6) -> None:
    """Writes an image as a PNG file."""
    write_file(filename, encode_png(input, compression_level))


def write_jpeg(input: Tensor, filename: _Path, quality: int = 75) -> None:
    """Writes an image as a JPEG file."""
    write_file(filename, encode_jpeg(input, quality))
