"""The formats whose pixels Pillow does not give as torchvision does."""

from __future__ import annotations

from typing import IO, Any

import numpy as np
from PIL import Image, ImageSequence

_Pixels = np.ndarray[Any, Any]
_LUMINANCE = np.array([9794, 19234, 3740]) / 32768  # libpng's, for the weights 0.2989 and 0.587
_DEEP_COLOUR = {b"\x10\x02": "RGB", b"\x10\x04": "LA", b"\x10\x06": "RGBA"}  # by the header's depth and colour type


def gif_frames(image: Image.Image, mode: str) -> _Pixels:
    """Returns (frames, H, W, C). Where the mode has no alpha, the background's colour shows through."""
    start = 3 * image.info.get("background", 0)
    colours = getattr(getattr(image, "global_palette", None), "palette", b"")
    background = Image.new("RGBA", image.size, (*bytes(colours[start : start + 3]).ljust(3, b"\0"), 255))
    frames = (frame.convert("RGBA") for frame in ImageSequence.Iterator(image))
    shown = (frame if "A" in mode else Image.alpha_composite(background, frame) for frame in frames)
    return np.stack([np.atleast_3d(np.asarray(frame.convert(mode))) for frame in shown])


def _unpacked(file: IO[bytes], rawmode: str) -> _Pixels:
    """Decodes a PNG, taking from each pixel the bytes that one of Pillow's raw modes names."""
    file.seek(0)
    image: Any = Image.open(file)
    image.tile = [getattr(tile, "_make", tuple)([*tile[:3], rawmode]) for tile in image.tile]
    return np.asarray(image).astype(np.uint16)


def deep_png(file: IO[bytes], image: Image.Image) -> Any:
    """Returns (H, W, C) if the PNG has 16 bits a channel, else None. Of colours, Pillow keeps the high byte."""
    file.seek(24)
    kind = file.read(2)
    if kind == b"\x10\x00":
        return np.asarray(image).astype(np.uint16)[..., None]
    if kind not in _DEEP_COLOUR:
        return None
    if _DEEP_COLOUR[kind] == "LA":
        both = _unpacked(file, "RGBA")
        return both[..., ::2] << 8 | both[..., 1::2]
    return np.asarray(image).astype(np.uint16) << 8 | _unpacked(file, f"{_DEEP_COLOUR[kind]};16L")


def deep_as(pixels: _Pixels, mode: str) -> _Pixels:
    """Gives (H, W, C) of 16 bits the channels of one of Pillow's modes."""
    has_alpha = pixels.shape[2] % 2 == 0
    colour = pixels[..., :-1] if has_alpha else pixels
    alpha = pixels[..., -1:] if has_alpha else np.full_like(pixels[..., :1], 0xFFFF)
    if mode.startswith("L") and colour.shape[2] == 3:
        colour = (colour @ _LUMINANCE + 0.5).astype(np.uint16)[..., None]
    if mode.startswith("RGB") and colour.shape[2] == 1:
        colour = colour.repeat(3, 2)
    return np.concatenate([colour, alpha], 2) if mode.endswith("A") else colour


def upright(pixels: _Pixels, image: Image.Image) -> _Pixels:
    """Turns (H, W, C) as the image's EXIF orientation says."""
    orientation = image.getexif().get(0x0112, 1)
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
