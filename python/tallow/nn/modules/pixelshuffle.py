"""Layers that trade channels for resolution."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.modules.module import Module


class PixelShuffle(Module):
    """Rearranges (C * r², H, W) into (C, H * r, W * r)."""

    _repr_fields = ("upscale_factor",)

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Module):
    """Rearranges (C, H * r, W * r) into (C * r², H, W)."""

    _repr_fields = ("downscale_factor",)

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)
