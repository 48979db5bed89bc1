"""Features of a fixed size, sampled from regions of a feature map (He et al. 2017)."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from tallow import _core, fx, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils


def _taps(start: Tensor, extent: Tensor, bins: int, samples: int, length: int) -> _utils.Taps:
    """The two neighbours of each of a bin's samples along one axis, weighted so that they sum to the mean."""
    steps = _core.arange(max(bins, samples), dtype=start.dtype, device=start.device)
    width = (extent / bins).view(-1, 1, 1)
    points = start.view(-1, 1, 1) + steps[:bins, None] * width + (steps[:samples] + 0.5) * width / samples
    share = ((points >= -1) & (points <= length)).to(start.dtype) / samples
    points = points.nan_to_num().clamp(0, length - 1)
    below, fraction = points.floor().long(), points - points.floor()
    places = _core.cat([below, (below + 1).clamp(max=length - 1)], 2)
    return places, _core.cat([share * (1 - fraction), share * fraction], 2)


def sampled_bins(maps: Tensor, chosen: Tensor, start: Tensor, extent: Tensor, size: Any, sampling_ratio: int) -> Tensor:
    """Returns (regions, C, rows, columns): the means of bilinear samples of (maps, H, W, C)."""
    maps, (rows, columns) = maps.to(start.dtype).contiguous(), size

    def pool(own: Any, across: int, down: int) -> Tensor:
        if min(across, down) <= 0 or not len(start):  # zeros, which are still a part of the graph
            return maps[:0].sum().expand(len(start[own]), rows, columns, maps.shape[3])
        y = _taps(start[own, 1], extent[own, 1], rows, down, maps.shape[1])
        x = _taps(start[own, 0], extent[own, 0], columns, across, maps.shape[2])
        return _utils.pooled_bins(maps, chosen[own], y, x)

    if sampling_ratio > 0 or not len(start):
        return pool(slice(None), sampling_ratio, sampling_ratio).permute(0, 3, 1, 2).contiguous()
    groups = defaultdict(list)  # of regions, by their samples a bin: about one for each pixel
    for region, samples in enumerate((extent / extent.new_tensor([columns, rows])).ceil().long().tolist()):
        groups[tuple(samples)].append(region)
    members = [_core.tensor(own, device=maps.device) for own in groups.values()]
    pooled = _core.cat([pool(own, *samples) for samples, own in zip(groups, members)])
    return pooled[_core.cat(members).argsort()].permute(0, 3, 1, 2).contiguous()


@fx.wrap
def roi_align(
    input: Tensor,
    boxes: Any,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Divides each region into bins, and averages bilinear samples in each."""
    images, corners = _utils.regions(input, boxes)
    corners = corners * spatial_scale - (0.5 if aligned else 0)
    start, extent = corners[:, :2], corners[:, 2:] - corners[:, :2]
    extent = extent if aligned else extent.clamp(min=1)
    maps = input.permute(0, 2, 3, 1)
    return sampled_bins(maps, images.view(-1, 1, 1), start, extent, _pair(output_size), sampling_ratio).to(input.dtype)


class RoIAlign(nn.Module):
    """Applies `roi_align` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float, sampling_ratio: int, aligned: bool = False) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale
        self.sampling_ratio, self.aligned = sampling_ratio, aligned

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return roi_align(input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned)

    def extra_repr(self) -> str:
        return _utils.listed(self, "output_size", "spatial_scale", "sampling_ratio", "aligned")
