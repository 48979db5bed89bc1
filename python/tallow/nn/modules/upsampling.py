"""Layers that resize."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.common_types import _ratio_any_t, _size_any_t
from tallow.nn.modules.module import Module


class Upsample(Module):
    """Interpolates to a size, or by a factor.

    Args:
        size, scale_factor: give one of them, as a number or one for each dimension after C.
        mode: "nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic" or "trilinear".
        align_corners: for the last four, whether the corner samples' centres coincide, and not their outer edges.
        recompute_scale_factor: whether to sample by the ratio of the rounded sizes, and not by the factor.

    Shapes:
        (N, C, ...) with one to three more dimensions, which are resized.

    Example:
        >>> nn.Upsample(scale_factor=2)(torch.randn(8, 3, 4, 5)).shape
        torch.Size([8, 3, 8, 10])
    """

    recompute_scale_factor: bool | None = None

    def __init__(
        self,
        size: _size_any_t | None = None,
        scale_factor: _ratio_any_t | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.mode, self.align_corners = size, mode, align_corners
        self.recompute_scale_factor = recompute_scale_factor
        self.name = type(self).__name__
        self.scale_factor: Any = None
        if isinstance(scale_factor, (tuple, list)):
            self.scale_factor = tuple(map(float, scale_factor))
        elif scale_factor:
            self.scale_factor = float(scale_factor)

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )

    def extra_repr(self) -> str:
        target = f"size={self.size}" if self.scale_factor is None else f"scale_factor={self.scale_factor}"
        return f"{target}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    """An `Upsample` that repeats pixels."""

    def __init__(self, size: _size_any_t | None = None, scale_factor: _ratio_any_t | None = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """A bilinear `Upsample` with aligned corners."""

    def __init__(self, size: _size_any_t | None = None, scale_factor: _ratio_any_t | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
