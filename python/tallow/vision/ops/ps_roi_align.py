"""Position-sensitive sampling of regions: each bin reads its own channels (Li et al. 2017)."""

from __future__ import annotations

from typing import Any

from tallow import fx, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils
from tallow.vision.ops.roi_align import sampled_bins


@fx.wrap
def ps_roi_align(
    input: Tensor, boxes: Any, output_size: Any, spatial_scale: float = 1.0, sampling_ratio: int = -1
) -> Tensor:
    """Returns (regions, C / bins, rows, columns), sampled as by `roi_align` with `aligned`."""
    (images, corners), size = _utils.regions(input, boxes), _pair(output_size)
    corners = corners * spatial_scale - 0.5
    start, extent = corners[:, :2], corners[:, 2:] - corners[:, :2]
    return sampled_bins(*_utils.maps_by_bin(input, images, *size), start, extent, size, sampling_ratio).to(input.dtype)


class PSRoIAlign(nn.Module):
    """Applies `ps_roi_align` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__()
        self.output_size, self.spatial_scale, self.sampling_ratio = output_size, spatial_scale, sampling_ratio

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return ps_roi_align(input, rois, self.output_size, self.spatial_scale, self.sampling_ratio)

    def extra_repr(self) -> str:
        return _utils.listed(self, "output_size", "spatial_scale", "sampling_ratio")
