"""Convolution whose taps are moved by learned offsets (Dai et al. 2017) and scaled by a mask (Zhu et al. 2018)."""

from __future__ import annotations

import math
from typing import Any

from tallow import _core, fx, nn
from tallow._C import Tensor
from tallow.nn.modules.utils import _pair
from tallow.vision.ops import _utils


def _neighbours(points: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The two pixels around each point along one axis, in a new last dimension; one that is outside weighs nothing."""
    below = points.detach().floor()
    places, fraction = _core.stack([below, below + 1], -1), points - below
    weights = _core.stack([1 - fraction, fraction], -1) * ((places >= 0) & (places < length))
    return places.nan_to_num().clamp(0, length - 1).long(), weights


@fx.wrap
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = (1, 1),
    padding: Any = (0, 0),
    dilation: Any = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """Convolves (N, C, H, W) at moved places.

    `offset` is (N, offset groups * taps * 2, rows, columns), y before x, and `mask` has half as many channels.
    """
    if not input.ndim == offset.ndim == weight.ndim == 4:
        raise RuntimeError(f"deform_conv2d takes 4 dimensions, not {input.ndim}, {offset.ndim} and {weight.ndim}")
    (batch, channels, height, width), kernel = input.shape, weight.shape[2:]
    axes = list(zip((height, width), kernel, _pair(stride), _pair(padding), _pair(dilation)))
    size = [(length + 2 * pad - gap * (taps - 1) - 1) // step + 1 for length, taps, step, pad, gap in axes]
    moves, groups = offset.shape[1] // (2 * kernel.numel()), channels // weight.shape[1]
    if not groups or channels % weight.shape[1] or len(weight) % groups:
        raise RuntimeError(f"deform_conv2d: a weight of {tuple(weight.shape)} does not fit {channels} channels")
    for name, tensor, each in [("offset", offset, 2), ("mask", mask, 1)]:
        expected = (batch, max(moves, 1) * kernel.numel() * each, *size)
        if tensor is not None and (tensor.shape != expected or channels % moves):
            raise RuntimeError(f"deform_conv2d: {name} is {tuple(tensor.shape)}, but the input needs {expected}")

    dtype = _core.promote_types(input.dtype, _core.float32)
    y, x = (
        _core.arange(count, device=input.device)[:, None] * step + _core.arange(taps, device=input.device) * gap - pad
        for count, (_, taps, step, pad, gap) in zip(size, axes)
    )
    # From here on: (N, rows, columns, kernel rows, kernel columns, offset groups, ...)
    dy, dx = offset.to(dtype).reshape(batch, moves, *kernel, 2, *size).permute(4, 0, 5, 6, 2, 3, 1)
    rows, row_weights = _neighbours(y[:, None, :, None, None] + dy, height)
    columns, column_weights = _neighbours(x[:, None, :, None] + dx, width)
    if mask is not None:
        row_weights = row_weights * mask.reshape(batch, moves, *kernel, *size, 1).permute(0, 4, 5, 2, 3, 1, 6)
    maps = input.to(dtype).reshape(batch * moves, channels // moves, height, width).permute(0, 2, 3, 1)
    chosen = _core.arange(batch * moves, device=input.device).view(batch, 1, 1, 1, 1, moves, 1, 1)
    places = (chosen * height + rows[..., None]) * width + columns[..., None, :]
    weights = row_weights[..., None] * column_weights[..., None, :]
    patches = _utils.weighted_pixels(maps, places.flatten(-2), weights.flatten(-2)).to(input.dtype)
    patches = patches.view(batch * math.prod(size), kernel.numel(), groups, weight.shape[1]).permute(2, 0, 1, 3)
    filters = weight.flatten(2).unflatten(0, (groups, -1)).permute(0, 3, 2, 1)
    result = (patches.flatten(2) @ filters.flatten(1, 2)).transpose(0, 1).reshape(batch, *size, len(weight))
    return (result if bias is None else result + bias).permute(0, 3, 1, 2).contiguous()


class DeformConv2d(nn.Module):
    """Holds the weight and the bias of `deform_conv2d`; the offsets and the mask are inputs."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if in_channels % groups or out_channels % groups:
            raise ValueError(f"{in_channels} and {out_channels} channels cannot be divided into {groups} groups")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding, self.dilation = map(
            _pair, (kernel_size, stride, padding, dilation)
        )
        self.weight = nn.Parameter(_core.empty(out_channels, in_channels // groups, *self.kernel_size))
        self.register_parameter("bias", nn.Parameter(_core.empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the weight and the bias as a Conv2d does."""
        bound = self.weight[0].numel() ** -0.5
        for parameter in self.parameters(recurse=False):
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(input, offset, self.weight, self.bias, self.stride, self.padding, self.dilation, mask)

    def extra_repr(self) -> str:
        steps = _utils.listed(self, "kernel_size", "stride", "padding", "dilation", "groups")
        return f"{self.in_channels}, {self.out_channels}, {steps}"
