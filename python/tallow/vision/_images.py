"""The one place where image files are opened."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image, UnidentifiedImageError

_NOT_IMAGES = {
    b"version https://git-lfs": "it is a Git LFS pointer; `git lfs pull` fetches the image",
    b"<!doctype": "it is a web page",
    b"<html": "it is a web page",
}


class DamagedImage(UnidentifiedImageError, RuntimeError):
    """An image that cannot be decoded. Programs catch Pillow's class from loaders, and RuntimeError from `io`."""


@contextmanager
def reading(file: IO[bytes], name: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Opens an image. An error in that, or in reading its pixels inside the block, names it."""
    try:
        yield Image.open(file)
    except UnidentifiedImageError:
        file.seek(0)
        head = file.read(64).lstrip().lower()
        causes = (cause for start, cause in _NOT_IMAGES.items() if head.startswith(start))
        cause = next(causes, "it is in no format that Pillow knows" if head else "it is empty")
        raise DamagedImage(f"cannot read the image {name}: {cause}") from None
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise DamagedImage(f"cannot read the image {name}: {error}") from error


def decode(file: IO[bytes], name: str | os.PathLike[str]) -> Image.Image:
    """Returns the image with all its pixels read."""
    with reading(file, name) as image:
        image.load()
    return image


def convert(image: Image.Image, mode: str) -> Image.Image:
    """Changes the mode. Pillow alone would clip 16-bit grey to white, and warn of a palette's transparency."""
    if image.mode.startswith("I;16"):
        import numpy as np

        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")
    return image if image.mode == mode else image.convert(mode)
