"""Convolutions in one to three dimensions, and their transposes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType, _size_any_t
from tallow.nn.modules.lazy import _LazyLayer
from tallow.nn.modules.module import Module
from tallow.nn.modules.utils import _check_rank, _expand, _reverse_repeat_tuple
from tallow.nn.parameter import _blank

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    _dims: ClassVar[int]
    _function: ClassVar[str]  # its name in nn.functional
    padding_mode = "zeros"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.padding_mode = padding, padding_mode
        self.transposed, self.output_padding = transposed, output_padding
        self._check_settings()
        self._reversed_padding_repeated_twice = self._edges()
        self.weight = _blank(self._weight_shape(), device, dtype)
        self.register_parameter("bias", _blank((out_channels,), device, dtype) if bias else None)
        self.reset_parameters()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_reversed_padding_repeated_twice" not in state:
            self._reversed_padding_repeated_twice = self._edges()

    def _check_settings(self) -> None:
        name = type(self).__name__
        if self.groups <= 0 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{name}: in_channels ({self.in_channels}) and out_channels ({self.out_channels}) "
                f"must be divisible by groups ({self.groups}), a positive number"
            )
        if isinstance(self.padding, str) and (self.transposed or self.padding not in ("same", "valid")):
            raise ValueError(f"{name}: {self.padding!r} is not a padding that it takes")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, got {self.stride}")
        modes = _PADDING_MODES[:1] if self.transposed else _PADDING_MODES
        if self.padding_mode not in modes:
            raise ValueError(f"{name}: padding_mode must be one of {modes}, got {self.padding_mode!r}")

    def _edges(self) -> Sequence[int]:
        """The padding in the form that `pad` takes: before and after, from the last dimension back."""
        if not isinstance(self.padding, str):
            return _reverse_repeat_tuple(self.padding, 2)
        spans = [gap * (size - 1) for gap, size in zip(self.dilation, self.kernel_size, strict=False)]
        totals = spans if self.padding == "same" else [0] * len(spans)
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    def _weight_shape(self) -> tuple[int, ...]:
        if self.transposed:
            return self.in_channels, self.out_channels // self.groups, *self.kernel_size
        return self.out_channels, self.in_channels // self.groups, *self.kernel_size

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        init._reset_projection(self.weight, self.bias)

    def extra_repr(self) -> str:
        shown = [f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"]
        for name, default in (("padding", 0), ("dilation", 1), ("output_padding", 0)):
            if set(_expand(getattr(self, name), 1)) != {default}:
                shown.append(f"{name}={getattr(self, name)}")
        if self.groups != 1:
            shown.append(f"groups={self.groups}")
        if self.bias is None:
            shown.append("bias=False")
        if self.padding_mode != "zeros":
            shown.append(f"padding_mode={self.padding_mode}")
        return ", ".join(shown)


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: str | _size_any_t = 0,
        dilation: _size_any_t = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        window, step, gap, none = (_expand(size, self._dims) for size in (kernel_size, stride, dilation, 0))
        pad = padding if isinstance(padding, str) else _expand(padding, self._dims)
        super().__init__(
            in_channels, out_channels, window, step, pad, gap, False, none, groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        convolve: Callable[..., Tensor] = getattr(F, self._function)
        if self.padding_mode == "zeros":
            return convolve(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)
        padded = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return convolve(padded, weight, bias, self.stride, 0, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Conv):
    """A convolution over (N, C, L) or (C, L).

    Args:
        in_channels, out_channels: C, before and after.
        kernel_size, stride, dilation: the window, its step, and the spacing of its taps. Each, like `padding`, is one
            number or one for each dimension.
        padding: added to both ends of each dimension; or "valid" for none, or "same" to keep the size at stride 1.
        groups: how many separate sets the channels form. It must divide both counts.
        bias: whether to learn a bias for each output channel.
        padding_mode: "zeros", "reflect", "replicate" or "circular".
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        L becomes (size + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1.
        `weight` is (out_channels, in_channels // groups, *kernel_size).

    Example:
        >>> nn.Conv1d(4, 8, 3)(torch.randn(2, 4, 10)).shape
        torch.Size([2, 8, 8])
    """

    _dims, _function = 1, "conv1d"


class Conv2d(_Conv):
    """A convolution over (N, C, H, W) or (C, H, W).

    Args:
        in_channels, out_channels: C, before and after.
        kernel_size, stride, dilation: the window, its step, and the spacing of its taps. Each, like `padding`, is one
            number or one for each dimension.
        padding: added to both ends of each dimension; or "valid" for none, or "same" to keep the size at stride 1.
        groups: how many separate sets the channels form. It must divide both counts.
        bias: whether to learn a bias for each output channel.
        padding_mode: "zeros", "reflect", "replicate" or "circular".
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        Each of H, W becomes (size + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1.
        `weight` is (out_channels, in_channels // groups, *kernel_size).

    Example:
        >>> nn.Conv2d(3, 16, 3, stride=2, padding=1)(torch.randn(2, 3, 32, 32)).shape
        torch.Size([2, 16, 16, 16])
    """

    _dims, _function = 2, "conv2d"


class Conv3d(_Conv):
    """A convolution over (N, C, D, H, W) or (C, D, H, W).

    Args:
        in_channels, out_channels: C, before and after.
        kernel_size, stride, dilation: the window, its step, and the spacing of its taps. Each, like `padding`, is one
            number or one for each dimension.
        padding: added to both ends of each dimension; or "valid" for none, or "same" to keep the size at stride 1.
        groups: how many separate sets the channels form. It must divide both counts.
        bias: whether to learn a bias for each output channel.
        padding_mode: "zeros", "reflect", "replicate" or "circular".
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        Each of D, H, W becomes (size + 2 * padding - dilation * (kernel_size - 1) - 1) // stride + 1.
        `weight` is (out_channels, in_channels // groups, *kernel_size).

    Example:
        >>> nn.Conv3d(1, 4, 3, padding="same")(torch.randn(2, 1, 5, 6, 7)).shape
        torch.Size([2, 4, 5, 6, 7])
    """

    _dims, _function = 3, "conv3d"


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _size_any_t,
        stride: _size_any_t = 1,
        padding: _size_any_t = 0,
        output_padding: _size_any_t = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _size_any_t = 1,
        padding_mode: str = "zeros",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        sizes = (kernel_size, stride, dilation, output_padding)
        window, step, gap, extra = (_expand(size, self._dims) for size in sizes)
        pad = padding if isinstance(padding, str) else _expand(padding, self._dims)
        super().__init__(
            in_channels, out_channels, window, step, pad, gap, True, extra, groups, bias, padding_mode, device, dtype
        )

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Any,
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """The output_padding that gives an output of the wanted size."""
        if output_size is None:
            return self.output_padding
        name, dims = type(self).__name__, num_spatial_dims
        if len(output_size) not in (dims, input.dim()):
            raise ValueError(f"{name}: output_size needs {dims} or {input.dim()} numbers, got {output_size}")
        extra = []
        for dim in range(-dims, 0):
            span = (dilation[dim] if dilation else 1) * (kernel_size[dim] - 1) + 1
            least = (input.shape[dim] - 1) * stride[dim] - 2 * padding[dim] + span
            most = least + stride[dim] - 1
            if not least <= output_size[dim] <= most:
                raise ValueError(f"{name}: output_size {output_size} must be from {least} to {most} at index {dim}")
            extra.append(output_size[dim] - least)
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(
            input, output_size, self.stride, self.padding, self.kernel_size, self._dims, self.dilation
        )
        convolve: Callable[..., Tensor] = getattr(F, self._function)
        return convolve(input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation)


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of a `Conv1d`, which makes its input longer."""

    _dims, _function = 1, "conv_transpose1d"


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of a `Conv2d`, which makes its input larger.

    Args:
        in_channels, out_channels: C, before and after.
        kernel_size, stride, dilation: the window, its step, and the spacing of its taps. Each, like `padding`, is one
            number or one for each dimension.
        padding: cut from both ends of the output.
        output_padding: added to one end of the output, to choose among the sizes that a stride allows.
        groups: how many separate sets the channels form. It must divide both counts.
        bias: whether to learn a bias for each output channel.
        padding_mode: only "zeros".
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        (N, in_channels, H, W) gives (N, out_channels, H', W'), where each size becomes
        (size - 1) * stride - 2 * padding + dilation * (kernel_size - 1) + output_padding + 1.
        `weight` is (in_channels, out_channels // groups, *kernel_size).

    Example:
        >>> nn.ConvTranspose2d(8, 3, 4, stride=2, padding=1)(torch.randn(2, 8, 7, 7)).shape
        torch.Size([2, 3, 14, 14])
    """

    _dims, _function = 2, "conv_transpose2d"


class ConvTranspose3d(_ConvTransposeNd):
    """The transpose of a `Conv3d`, which makes its input larger."""

    _dims, _function = 3, "conv_transpose3d"


class _LazyConv(_LazyLayer):
    def _fit(self: Any, input: Tensor) -> dict[str, Sequence[int]]:
        _check_rank(self, input, self._dims + 1, self._dims + 2, error=RuntimeError)
        self.in_channels = input.shape[-self._dims - 1]
        self._check_settings()
        return {"weight": self._weight_shape(), "bias": (self.out_channels,)}


class LazyConv1d(_LazyConv, Conv1d):
    """A `Conv1d` that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A `Conv2d` that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """A `Conv3d` that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConv, ConvTranspose1d):
    """A `ConvTranspose1d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConv, ConvTranspose2d):
    """A `ConvTranspose2d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConv, ConvTranspose3d):
    """A `ConvTranspose3d` that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
