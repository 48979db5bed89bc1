"""Position-sensitive pooling of regions: each bin averages its own channels (Dai et al. 2016)."""

from __future__ import annotations

from typing import Any

from tallow import _core, fx, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils


def _ends(start: Tensor, stop: Tensor, bins: int, length: int) -> _utils.Taps:
    """The two ends of each bin along one axis, weighted so that running sums give its mean."""
    edges = _core.arange(bins + 1, device=start.device) * ((stop - start).clamp(min=1) / bins)[:, None]
    ends = (_core.stack([edges[:, :-1].floor(), edges[:, 1:].ceil()], 2) + start.view(-1, 1, 1)).clamp(0, length - 1)
    count = ends.diff().double()
    return ends.long(), _core.cat([-count.sign(), count.sign()], 2) / count.clamp(min=1)


@fx.wrap
def ps_roi_pool(input: Tensor, boxes: Any, output_size: Any, spatial_scale: float = 1.0) -> Tensor:
    """Returns (regions, C / bins, rows, columns): means over whole pixels, without the last row and column."""
    (images, corners), (rows, columns) = _utils.regions(input, boxes), _pair(output_size)
    corners = corners * spatial_scale
    left, top, right, bottom = ((corners.abs() + 0.5).floor() * corners.sign()).unbind(1)
    maps, chosen = _utils.maps_by_bin(input, images, rows, columns)
    sums = nn.functional.pad(maps.double().cumsum(1).cumsum(2), (0, 0, 1, 0, 1, 0))
    down, across = _ends(top, bottom, rows, input.shape[2]), _ends(left, right, columns, input.shape[3])
    return _utils.pooled_bins(sums, chosen, down, across).permute(0, 3, 1, 2).to(input.dtype).contiguous()


class PSRoIPool(nn.Module):
    """Applies `ps_roi_pool` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return ps_roi_pool(input, rois, self.output_size, self.spatial_scale)

    def extra_repr(self) -> str:
        return _utils.listed(self, "output_size", "spatial_scale")
