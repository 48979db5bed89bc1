"""Features of a fixed size, pooled from regions of a feature map (Girshick 2015)."""

from __future__ import annotations

import math
from typing import Any

from tallow import _core, fx, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils


@fx.wrap
def roi_pool(input: Tensor, boxes: Any, output_size: Any, spatial_scale: float = 1.0) -> Tensor:
    """Rounds each region to whole pixels, divides it into bins and takes the maximum of each; outside is zero."""
    (images, corners), size = _utils.regions(input, boxes), _pair(output_size)
    parts = [input.new_zeros(0, input.shape[1], *size)]
    for image, box in zip(images.tolist(), (corners * spatial_scale).tolist()):
        left, top, right, bottom = (int(math.copysign(abs(edge) + 0.5, edge)) for edge in box)
        right, bottom = max(right, left) + 1, max(bottom, top) + 1
        inside = input[image, :, max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        above, before = min(max(-top, 0), bottom - top), min(max(-left, 0), right - left)
        outside = (before, right - left - before - inside.shape[2], above, bottom - top - above - inside.shape[1])
        pooled = nn.functional.adaptive_max_pool2d(nn.functional.pad(inside, outside, value=-math.inf)[None], size)
        parts.append(pooled.masked_fill(pooled == -math.inf, 0))
    return _core.cat(parts)


class RoIPool(nn.Module):
    """Applies `roi_pool` with fixed settings."""

    def __init__(self, output_size: Any, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: Tensor, rois: Any) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)

    def extra_repr(self) -> str:
        return _utils.listed(self, "output_size", "spatial_scale")
