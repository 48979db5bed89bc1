"""What the ops share: the forms of regions, and weighted sums of a feature map's pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor

Taps = tuple[Tensor, Tensor]  # places along one axis and their weights, each (regions, bins, taps)


class RegionShapeError(ValueError, AssertionError):
    """Regions of a wrong shape. torchvision asserts this, and programs catch either class."""


def reduced(losses: Tensor, reduction: str) -> Tensor:
    """Returns the losses, their sum or their mean; the mean of none is zero."""
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction must be none, mean or sum, not {reduction!r}")
    return losses if reduction == "none" else losses.sum() / (max(losses.numel(), 1) if reduction == "mean" else 1)


def check_roi_boxes_shape(boxes: Any) -> None:
    """Refuses what is neither rows (image, x1, y1, x2, y2) nor one tensor of boxes for each image."""
    listed = isinstance(boxes, list | tuple)
    shapes = [tuple(part.shape) for part in (boxes if listed else [boxes])]
    if any(shape[1:] != (4 if listed else 5,) for shape in shapes):
        raise RegionShapeError(f"regions are rows of 5 numbers, or a list of (N, 4) boxes, not {shapes}")


def convert_boxes_to_roi_format(boxes: Sequence[Tensor]) -> Tensor:
    """Joins each image's boxes into rows (image, x1, y1, x2, y2)."""
    return _core.cat([nn.functional.pad(part, (1, 0), value=image) for image, part in enumerate(boxes)])


def regions(input: Tensor, boxes: Any) -> tuple[Tensor, Tensor]:
    """Returns each region's image, and its corners in float32 or wider."""
    check_roi_boxes_shape(boxes)
    if input.ndim != 4:
        raise ValueError(f"regions are taken from a feature map (N, C, H, W), not {tuple(input.shape)}")
    rows = (boxes if isinstance(boxes, Tensor) else convert_boxes_to_roi_format(boxes)).detach()
    images = rows[:, 0].long()
    if ((images < 0) | (images >= len(input))).any():
        first, last = int(images.min()), int(images.max())
        raise IndexError(f"the regions refer to the images {first} to {last} of a batch of {len(input)}")
    return images, rows[:, 1:].to(_core.promote_types(input.dtype, _core.float32))


def weighted_pixels(maps: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Returns (..., C): sums of the pixels of (maps, H, W, C) at (..., taps) flat places, with as many weights."""
    taps, channels = places.shape[-1], maps.shape[-1]
    sums = nn.functional.embedding_bag(
        places.reshape(-1, taps), maps.reshape(-1, channels), mode="sum", per_sample_weights=weights.reshape(-1, taps)
    )
    return sums.view(*places.shape[:-1], channels)


def pooled_bins(maps: Tensor, chosen: Tensor, down: Taps, across: Taps) -> Tensor:
    """Returns (regions, rows, columns, C). Each bin reads the map that `chosen` names, at all pairs of its taps."""
    rows, row_weights = (part[:, :, None, :, None] for part in down)
    columns, column_weights = (part[:, None, :, None, :] for part in across)
    places = (chosen[..., None, None] * maps.shape[1] + rows) * maps.shape[2] + columns
    return weighted_pixels(maps, places.flatten(-2), (row_weights * column_weights).flatten(-2))


def maps_by_bin(input: Tensor, images: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """Gives each bin its own share of the channels. Returns (maps, H, W, C) and the map of each region's bins."""
    bins = rows * columns
    if input.shape[1] % bins:
        raise RuntimeError(f"{input.shape[1]} channels cannot be shared out among {rows} x {columns} bins")
    maps = input.unflatten(1, (-1, bins)).permute(0, 2, 3, 4, 1).flatten(0, 1)
    return maps, images.view(-1, 1, 1) * bins + _core.arange(bins, device=input.device).view(rows, columns)


def listed(module: nn.Module, *names: str) -> str:
    """Returns attributes as a module prints them."""
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)
