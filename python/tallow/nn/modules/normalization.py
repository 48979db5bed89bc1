"""Norms that keep no running statistics."""

from __future__ import annotations

from collections.abc import Sequence

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.module import Module
from tallow.nn.modules.utils import _expand
from tallow.nn.parameter import _blank


class LayerNorm(Module):
    """Normalises over the last dimensions, then scales and shifts.

    Args:
        normalized_shape: the size of the last dimension, or the sizes of the last few.
        eps: added to the variance, before its root is taken.
        elementwise_affine, bias: whether to learn a scale for each element, and with it a shift.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        (..., *normalized_shape), and the output has the same.

    Example:
        >>> nn.LayerNorm(2)(torch.tensor([10.0, 30.0])).round().tolist()
        [-1.0, 1.0]
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = _expand(normalized_shape, 1)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.register_parameter("weight", _blank(shape, device, dtype) if elementwise_affine else None)
        self.register_parameter("bias", _blank(shape, device, dtype) if elementwise_affine and bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Sets the scale to one and the shift to zero."""
        init._reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"


class RMSNorm(Module):
    """Divides by the root mean square over the last dimensions, then scales.

    Args:
        normalized_shape: the size of the last dimension, or the sizes of the last few.
        eps: added to the mean square. By default it is as small as the arithmetic can tell from 1.
        elementwise_affine: whether to learn a scale for each element.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        (..., *normalized_shape), and the output has the same.

    Example:
        >>> nn.RMSNorm(2)(torch.tensor([4.0, -4.0])).round().tolist()
        [1.0, -1.0]
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = _expand(normalized_shape, 1)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.register_parameter("weight", _blank(shape, device, dtype) if elementwise_affine else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Sets the scale to one."""
        init._reset_affine(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"


class GroupNorm(Module):
    """Normalises each group of a sample's channels, then scales and shifts each channel.

    Args:
        num_groups: how many groups there are. It must divide `num_channels`.
        num_channels: C.
        eps: added to the variance, before its root is taken.
        affine, bias: whether to learn a scale for each channel, and with it a shift.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        (N, C, ...), and the output has the same.

    Example:
        >>> nn.GroupNorm(2, 6)(torch.randn(8, 6, 5)).shape
        torch.Size([8, 6, 5])
    """

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_channels % num_groups:
            raise ValueError(f"GroupNorm: num_channels ({num_channels}) must be divisible by num_groups ({num_groups})")
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        self.register_parameter("weight", _blank((num_channels,), device, dtype) if affine else None)
        self.register_parameter("bias", _blank((num_channels,), device, dtype) if affine and bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Sets the scale to one and the shift to zero."""
        init._reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"affine={self.affine}, bias={self.bias is not None}"
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}, {affine}"


class LocalResponseNorm(Module):
    """Divides each channel by a power of the mean square of `size` neighbouring channels."""

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)

    def extra_repr(self) -> str:
        return f"{self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}"
