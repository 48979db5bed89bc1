"""Images laid out and drawn on, for people to look at."""

from __future__ import annotations

import os
from typing import Any

from PIL import Image

from tallow import _core
from tallow._C import Tensor
from tallow._files import atomic_write
from tallow.nn import functional
from tallow.vision._drawing import draw_bounding_boxes, draw_keypoints, draw_segmentation_masks, flow_to_image
from tallow.vision._paths import save_under

__all__ = [
    "draw_bounding_boxes",
    "draw_keypoints",
    "draw_segmentation_masks",
    "flow_to_image",
    "make_grid",
    "save_image",
]


def _to_unit_range(images: Tensor, value_range: tuple[float, float] | None) -> Tensor:
    low, high = value_range or (float(images.min()), float(images.max()))
    return (images.clamp(low, high) - low) / max(high - low, 1e-5)


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Tiles a batch (N, C, H, W) into one image with `nrow` in each row; grey becomes RGB."""
    images = _core.stack(tensor) if isinstance(tensor, list) else tensor
    if not isinstance(images, Tensor):
        raise TypeError(f"make_grid takes a tensor or a list of them, not {type(tensor).__name__}")
    if images.ndim not in (2, 3, 4) or images.numel() == 0 or nrow < 1:
        raise ValueError(f"make_grid cannot lay out the shape {tuple(images.shape)} in rows of {nrow}")
    images = images.detach()[(None,) * (4 - images.ndim)]
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        images = _core.cat(
            [_to_unit_range(part, value_range) for part in (images.split(1) if scale_each else [images])]
        )
    if len(images) == 1:
        return images[0]
    columns = min(nrow, len(images))
    cells = functional.pad(images, (padding, 0, padding, 0, 0, 0, 0, -len(images) % columns), value=pad_value)
    _, channels, height, width = cells.shape
    grid = (
        cells.view(-1, columns, channels, height, width).permute(2, 0, 3, 1, 4).reshape(channels, -1, columns * width)
    )
    return functional.pad(grid, (0, padding, 0, padding), value=pad_value)


def save_image(tensor: Tensor | list[Tensor], fp: Any, format: str | None = None, **kwargs: Any) -> None:
    """Writes an image with values from 0 to 1, or a batch as `make_grid` lays it out, to a path or an open file."""
    levels = (make_grid(tensor, **kwargs).float() * 255 + 0.5).clamp(0, 255).to(_core.uint8)
    image = Image.fromarray(levels.permute(1, 2, 0).cpu().numpy())
    if not isinstance(fp, str | os.PathLike):
        image.save(fp, format)
        return
    format = format or Image.registered_extensions().get(os.path.splitext(fp)[1].lower())
    if format is None:
        raise ValueError(f"the name {fp} does not tell the image's format; end it in .png, or give format")
    with atomic_write(fp) as file:
        image.save(file, format)


save_under(__name__, *__all__)
