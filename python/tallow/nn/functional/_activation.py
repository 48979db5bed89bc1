"""Activation functions and dropout."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from tallow._C import Tensor
from tallow._C import nn_dropout as dropout

if TYPE_CHECKING:
    import tallow

__all__ = ["dropout", "log_softmax", "relu", "relu_", "softmax"]

relu_ = Tensor.relu_


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element, or zero where it is negative."""
    return input.relu_() if inplace else input.relu()


def _implicit_dim(input: Tensor, stacklevel: int) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"an implicit dimension for softmax is deprecated; pass dim={dim}", stacklevel=stacklevel)
    return dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: tallow.dtype | None = None) -> Tensor:
    """The exponentials, scaled to sum to one along a dimension."""
    return input.softmax(_implicit_dim(input, _stacklevel) if dim is None else dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: tallow.dtype | None = None
) -> Tensor:
    """The logarithm of softmax, without its overflow."""
    return input.log_softmax(_implicit_dim(input, _stacklevel) if dim is None else dim, dtype)
