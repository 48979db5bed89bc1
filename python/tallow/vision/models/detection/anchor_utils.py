"""The fixed boxes, at every place of a feature map, from which a detector's predictions start."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models.detection.image_list import ImageList


def _grid(x: Tensor, y: Tensor) -> Tensor:
    """Returns (places, 1, 2), row by row."""
    return _core.stack([x.expand(len(y), -1), y[:, None].expand(-1, len(x))], -1).view(-1, 1, 2)


class AnchorGenerator(nn.Module):
    """For each level, boxes of each size and ratio of height to width, centred on its places' corners."""

    def __init__(self, sizes: Any = ((128, 256, 512),), aspect_ratios: Any = ((0.5, 1.0, 2.0),)) -> None:
        super().__init__()
        self.sizes = sizes if isinstance(sizes[0], list | tuple) else tuple((size,) for size in sizes)
        is_each = isinstance(aspect_ratios[0], list | tuple)
        self.aspect_ratios = aspect_ratios if is_each else (aspect_ratios,) * len(sizes)
        self.cell_anchors = [self.generate_anchors(*level) for level in zip(self.sizes, self.aspect_ratios)]

    def generate_anchors(
        self, scales: Any, aspect_ratios: Any, dtype: Any = _core.float32, device: Any = "cpu"
    ) -> Tensor:
        """Returns one place's boxes around the origin, in whole pixels."""
        sides, ratios = (_core.as_tensor(values, dtype=dtype, device=device) for values in (scales, aspect_ratios))
        stretch = ratios.sqrt()[:, None]
        halves = _core.stack([1 / stretch * sides, stretch * sides], -1).view(-1, 2) / 2
        return _core.cat([-halves, halves], 1).round()

    def num_anchors_per_location(self) -> list[int]:
        """Counts them for each level."""
        return [len(sizes) * len(ratios) for sizes, ratios in zip(self.sizes, self.aspect_ratios)]

    def forward(self, image_list: ImageList, feature_maps: list[Tensor]) -> list[Tensor]:
        if len(feature_maps) != len(self.cell_anchors):
            raise ValueError(f"there are {len(feature_maps)} feature maps, but anchors for {len(self.cell_anchors)}")
        levels = []
        for features, cell in zip(feature_maps, self.cell_anchors):
            axes = zip(features.shape[-2:], image_list.tensors.shape[-2:])
            y, x = (_core.arange(count, device=features.device) * (length // count) for count, length in axes)
            levels.append((_grid(x, y).repeat(1, 1, 2) + cell.to(features)).view(-1, 4))
        return [_core.cat(levels)] * len(image_list.image_sizes)


class DefaultBoxGenerator(nn.Module):
    """SSD's boxes: for each level two squares, and one of each ratio and of its inverse; scales are of the image."""

    def __init__(
        self,
        aspect_ratios: list[list[int]],
        min_ratio: float = 0.15,
        max_ratio: float = 0.9,
        scales: list[float] | None = None,
        steps: list[int] | None = None,
        clip: bool = True,
    ) -> None:
        super().__init__()
        count = len(aspect_ratios)
        if steps is not None and len(steps) != count:
            raise ValueError(f"there are ratios for {count} levels, but steps for {len(steps)}")
        even = [min_ratio + (max_ratio - min_ratio) * level / max(count - 1, 1) for level in range(count)]
        self.scales = scales or [*even, 1.0 if count > 1 else max_ratio]
        self.aspect_ratios, self.steps, self.clip, self._wh_pairs = aspect_ratios, steps, clip, []
        for (side, larger), ratios in zip(pairwise(self.scales), aspect_ratios):
            oblong = [[side * ratio**0.5, side / ratio**0.5][::way] for ratio in ratios for way in (1, -1)]
            self._wh_pairs.append(_core.tensor([[side] * 2, [math.sqrt(side * larger)] * 2, *oblong], device="cpu"))

    def num_anchors_per_location(self) -> list[int]:
        """Counts them for each level."""
        return [2 + 2 * len(ratios) for ratios in self.aspect_ratios]

    def forward(self, image_list: ImageList, feature_maps: list[Tensor]) -> list[Tensor]:
        size, levels = image_list.tensors.shape[-2:], []
        for level, (features, sides) in enumerate(zip(feature_maps, self._wh_pairs)):
            cells = features.shape[-2:] if self.steps is None else [length / self.steps[level] for length in size]
            y, x = (
                (_core.arange(count, device=features.device) + 0.5) / n for count, n in zip(features.shape[-2:], cells)
            )
            centres, halves = _grid(x, y).to(features), (sides.clamp(0, 1) if self.clip else sides).to(features) / 2
            levels.append(_core.cat([centres - halves, centres + halves], -1).view(-1, 4))
        return [_core.cat(levels) * levels[0].new_tensor([size[1], size[0]] * 2)] * len(image_list.image_sizes)
