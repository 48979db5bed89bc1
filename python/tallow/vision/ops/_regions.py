"""Features of a fixed size, pooled from regions of a feature map."""

from __future__ import annotations

import math
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair

_CHUNK_ELEMENTS = 1 << 24  # of the intermediate result for one group of regions


def _regions(input: Tensor, boxes: Any) -> tuple[list[int], Tensor]:
    """Returns each region's image and corners, given rows (image, x1, y1, x2, y2) or one tensor of boxes an image."""
    listed = isinstance(boxes, list | tuple)
    if input.ndim != 4 or any(part.shape[1:] != (4 if listed else 5,) for part in (boxes if listed else [boxes])):
        raise ValueError("regions are rows of 5 numbers, or a list of (N, 4) boxes, in a feature map (N, C, H, W)")
    images = [i for i, part in enumerate(boxes) for _ in range(len(part))] if listed else boxes[:, 0].long().tolist()
    if not all(0 <= image < len(input) for image in images):
        raise IndexError(f"the regions refer to the images {min(images)} to {max(images)} of a batch of {len(input)}")
    corners = (_core.cat(list(boxes)) if listed else boxes[:, 1:]).detach()
    return images, corners.to(_core.promote_types(input.dtype, _core.float32))


def _weights(start: Tensor, extent: Tensor, bins: int, samples: int, length: int) -> Tensor:
    """Returns (regions, bins, length): the share of each row, or column, in the mean of each bin's samples."""

    def steps(count: int) -> Tensor:
        return _core.arange(count, dtype=start.dtype, device=start.device)

    width = (extent / bins).view(-1, 1, 1)
    counts = _core.full_like(width, samples) if samples > 0 else width.ceil().clamp(min=0)
    sample, divisor = steps(max(int(counts.max()), 1)), counts.clamp(min=1)
    points = start.view(-1, 1, 1) + steps(bins)[:, None] * width + (sample + 0.5) * width / divisor
    share = ((sample < counts) & (points >= -1) & (points <= length)) / divisor
    points = points.clamp(0, length - 1)
    below, fraction = points.floor().long(), points - points.floor()
    weights = start.new_zeros(len(start), bins, length).scatter_add_(2, below, share * (1 - fraction))
    return weights.scatter_add_(2, (below + 1).clamp(max=length - 1), share * fraction)


def roi_align(
    input: Tensor,
    boxes: Any,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Divides each region into bins, and averages bilinear samples in each (He et al. 2017)."""
    (images, corners), (rows, columns) = _regions(input, boxes), _pair(output_size)
    _, channels, height, width = input.shape
    if not images:
        return input.new_zeros(0, channels, rows, columns) + input[:0].sum()  # still a part of the graph
    corners = corners * spatial_scale - (0.5 if aligned else 0)
    start, extent = corners[:, :2], corners[:, 2:] - corners[:, :2]
    extent = extent if aligned else extent.clamp(min=1)
    # Bilinear sampling and averaging both factor by axis, so a region is down @ image @ across.T.
    across = _weights(start[:, 0], extent[:, 0], columns, sampling_ratio, width)
    down = _weights(start[:, 1], extent[:, 1], rows, sampling_ratio, height)
    order, parts = [], []
    for image in sorted(set(images)):
        own = [region for region, owner in enumerate(images) if owner == image]
        order += own
        planes = input[image].to(corners.dtype).transpose(0, 1).reshape(height, channels * width)
        for group in _core.tensor(own, device=input.device).split(max(_CHUNK_ELEMENTS // planes[0].numel() // rows, 1)):
            strips = (down[group] @ planes).view(len(group), rows * channels, width)
            parts.append((strips @ across[group].transpose(1, 2)).view(-1, rows, channels, columns).transpose(1, 2))
    pooled = _core.cat(parts)[_core.tensor(order, device=input.device).argsort()]
    return pooled.to(input.dtype).contiguous()


def roi_pool(input: Tensor, boxes: Any, output_size: Any, spatial_scale: float = 1.0) -> Tensor:
    """Rounds each region to whole pixels, divides it into bins and takes the maximum of each; outside is zero."""
    (images, corners), size = _regions(input, boxes), _pair(output_size)
    parts = [input.new_zeros(0, input.shape[1], *size)]
    for image, box in zip(images, (corners * spatial_scale).tolist()):
        left, top, right, bottom = (int(math.copysign(abs(edge) + 0.5, edge)) for edge in box)
        right, bottom = max(right, left) + 1, max(bottom, top) + 1
        inside = input[image, :, max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        above, before = min(max(-top, 0), bottom - top), min(max(-left, 0), right - left)
        outside = (before, right - left - before - inside.shape[2], above, bottom - top - above - inside.shape[1])
        pooled = nn.functional.adaptive_max_pool2d(nn.functional.pad(inside, outside, value=-math.inf)[None], size)
        parts.append(pooled.masked_fill(pooled == -math.inf, 0))
    return _core.cat(parts)


class RoIAlign(nn.Module):
    """Applies `roi_align` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float, sampling_ratio: int, aligned: bool = False) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale
        self.sampling_ratio, self.aligned = sampling_ratio, aligned

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return roi_align(input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned)


class RoIPool(nn.Module):
    """Applies `roi_pool` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)
