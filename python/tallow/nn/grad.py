"""The gradients of convolutions, as functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tallow import _C
from tallow._C import Tensor

__all__ = ["conv1d_input", "conv1d_weight", "conv2d_input", "conv2d_weight", "conv3d_input", "conv3d_weight"]

Sizes = int | Sequence[int]


def _for_rank(dims: int) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    def of_input(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution's input, which has that size."""
        return _C._conv_grad(dims, False, input_size, weight, grad_output, stride, padding, dilation, groups)

    def of_weight(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution's weight, which has that size."""
        return _C._conv_grad(dims, True, weight_size, input, grad_output, stride, padding, dilation, groups)

    of_input.__name__ = of_input.__qualname__ = f"conv{dims}d_input"
    of_weight.__name__ = of_weight.__qualname__ = f"conv{dims}d_weight"
    return of_input, of_weight


(conv1d_input, conv1d_weight), (conv2d_input, conv2d_weight), (conv3d_input, conv3d_weight) = map(_for_rank, (1, 2, 3))
