"""Padding, resampling and rearranging images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor, channel_shuffle, pixel_shuffle, pixel_unshuffle
from tallow._C import nn_affine_grid as affine_grid
from tallow._C import nn_fold as fold
from tallow._C import nn_grid_sample as grid_sample
from tallow._C import nn_pad as pad
from tallow._C import nn_unfold as unfold

__all__ = [
    "affine_grid", "channel_shuffle", "fold", "grid_sample", "interpolate", "native_channel_shuffle", "pad",
    "pixel_shuffle", "pixel_unshuffle", "unfold", "upsample", "upsample_bilinear", "upsample_nearest",
]  # fmt: skip

native_channel_shuffle = channel_shuffle

# Each mode's filter, and the number of dimensions that it is for, if it is not for all.
_MODES: dict[str, tuple[str, int | None]] = {
    "nearest": ("nearest", None), "nearest-exact": ("nearest-exact", None), "area": ("area", None),
    "linear": ("linear", 1), "bilinear": ("linear", 2), "trilinear": ("linear", 3), "bicubic": ("cubic", 2),
    "lanczos": ("lanczos", 2),
}  # fmt: skip


def _for_each(name: str, value: Any, input: Tensor) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * (input.ndim - 2)
    if len(values) != input.ndim - 2:
        raise ValueError(f"interpolate: {name} {value} must be for all but the batch and channels of {input.shape}")
    return values


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes (batch, channels, ...) to a size or by a factor."""
    kind, dims = _MODES.get(mode, (None, None))
    if dims is None and kind and align_corners is not None:
        raise ValueError(f"interpolate: align_corners has no meaning for mode {mode!r}")
    if (size is None) == (scale_factor is None) or (recompute_scale_factor and size is not None):
        raise ValueError(
            "interpolate: give either size or scale_factor, and recompute_scale_factor only with the latter"
        )
    factors = None if scale_factor is None else _for_each("scale_factor", scale_factor, input)
    sizes = [math.floor(n * f) for n, f in zip(input.shape[2:], factors)] if factors else _for_each("size", size, input)
    if (antialias and (dims != 2 or input.ndim != 4)) or (mode == "lanczos" and (align_corners or not antialias)):
        raise ValueError("interpolate: antialias is for bilinear and bicubic images, and lanczos needs it")
    if kind is None or not 3 <= input.ndim <= 5 or dims not in (None, input.ndim - 2):
        raise NotImplementedError(f"interpolate: there is no mode {mode!r} for an input of {input.ndim} dimensions")
    if kind == "area":
        return _C._adaptive_avg_pool(input.ndim - 2, input, sizes)
    return _C._interpolate(input, sizes, None if recompute_scale_factor else factors, kind, align_corners, antialias)


def upsample(
    input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest", align_corners: bool | None = None
) -> Tensor:
    """The old name of interpolate()."""
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    """interpolate() by the nearest element."""
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    """Bilinear interpolate() with the corners aligned."""
    return interpolate(input, size, scale_factor, "bilinear", True)
