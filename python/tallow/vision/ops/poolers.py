"""Sampling of each region from the level of a pyramid that suits its size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils
from tallow.vision.ops.boxes import box_area
from tallow.vision.ops.roi_align import roi_align


@dataclass
class LevelMapper:
    """Gives a box of side s0 the level lvl0, and one level more for each doubling; counts from k_min."""

    k_min: int
    k_max: int
    s0: int = 224
    lvl0: int = 4
    eps: float = 1e-6

    def __call__(self, boxlists: Sequence[Tensor]) -> Tensor:
        sides = box_area(_core.cat(list(boxlists))).sqrt()
        levels = (self.lvl0 + (sides / self.s0).log2() + self.eps).floor()
        return levels.clamp(self.k_min, self.k_max).long() - self.k_min


class MultiScaleRoIAlign(nn.Module):
    """Applies `roi_align` to the named feature maps, whose scales it learns from its first call."""

    def __init__(
        self,
        featmap_names: list[str],
        output_size: Any,
        sampling_ratio: int,
        *,
        canonical_scale: int = 224,
        canonical_level: int = 4,
    ) -> None:
        super().__init__()
        self.featmap_names, self.output_size, self.sampling_ratio = featmap_names, _pair(output_size), sampling_ratio
        self.canonical_scale, self.canonical_level = canonical_scale, canonical_level
        self.scales: list[float] | None = None
        self.map_levels: LevelMapper | None = None

    def forward(self, x: dict[str, Tensor], boxes: list[Tensor], image_shapes: list[tuple[int, int]]) -> Tensor:
        maps = [features for name, features in x.items() if name in self.featmap_names]
        if not maps or not image_shapes:
            raise ValueError(f"MultiScaleRoIAlign needs images, and maps named {self.featmap_names}; got {list(x)}")
        if self.scales is None or self.map_levels is None:
            levels = [round(math.log2(max(shape[0] for shape in image_shapes) / part.shape[-2])) for part in maps]
            self.scales = [2.0**-level for level in levels]
            self.map_levels = LevelMapper(levels[0], levels[-1], self.canonical_scale, self.canonical_level)
        rois, assigned = _utils.convert_boxes_to_roi_format(boxes), self.map_levels(boxes)
        result = maps[0].new_zeros(len(rois), maps[0].shape[1], *self.output_size)
        for level, (features, scale) in enumerate(zip(maps, self.scales)):
            own = (assigned == level).nonzero()[:, 0]
            result[own] = roi_align(features, rois[own], self.output_size, scale, self.sampling_ratio).to(result.dtype)
        return result

    def extra_repr(self) -> str:
        return _utils.listed(self, "featmap_names", "output_size", "sampling_ratio")
