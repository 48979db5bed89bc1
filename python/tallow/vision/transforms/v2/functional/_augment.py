"""Functions that damage an image on purpose."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow.vision import io
from tallow.vision.transforms import functional as classic
from tallow.vision.transforms._convert import is_pillow
from tallow.vision.transforms.v2.functional._utils import for_kinds


def erase_image(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Sets to `v` the rectangle of h rows and w columns that starts at row i and column j."""
    if is_pillow(img):
        return classic.to_pil_image(classic.erase(classic.pil_to_tensor(img), i, j, h, w, v), img.mode)
    return classic.erase(img, i, j, h, w, v, inplace)


def jpeg_image(image: Any, quality: int) -> Any:
    """Returns what is left of an image of bytes after saving it as a JPEG."""
    if is_pillow(image):
        return classic.to_pil_image(jpeg_image(classic.pil_to_tensor(image), quality))
    frames = [io.decode_jpeg(io.encode_jpeg(frame, quality)) for frame in image.reshape(-1, *image.shape[-3:])]
    return _core.stack(frames).view(image.shape).to(image.device) if frames else image.clone()


erase_video, jpeg_video = erase_image, jpeg_image
erase, jpeg = for_kinds("erase", erase_image), for_kinds("jpeg", jpeg_image)
