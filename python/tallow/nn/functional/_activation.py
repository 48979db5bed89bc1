"""Activation functions and dropout."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor, hardshrink, nn_feature_dropout, prelu
from tallow._C import nn_alpha_dropout as alpha_dropout
from tallow._C import nn_celu as celu
from tallow._C import nn_dropout as dropout
from tallow._C import nn_elu as elu
from tallow._C import nn_feature_alpha_dropout as feature_alpha_dropout
from tallow._C import nn_gelu as gelu
from tallow._C import nn_glu as glu
from tallow._C import nn_gumbel_softmax as gumbel_softmax
from tallow._C import nn_hardsigmoid as hardsigmoid
from tallow._C import nn_hardswish as hardswish
from tallow._C import nn_hardtanh as hardtanh
from tallow._C import nn_logsigmoid as logsigmoid
from tallow._C import nn_mish as mish
from tallow._C import nn_rrelu as rrelu
from tallow._C import nn_selu as selu
from tallow._C import nn_silu as silu
from tallow._C import nn_softplus as softplus
from tallow._C import nn_softshrink as softshrink
from tallow._C import nn_softsign as softsign
from tallow._C import nn_tanhshrink as tanhshrink
from tallow._C import nn_threshold as threshold
from tallow._caller import warn

__all__ = [
    "alpha_dropout",
    "celu",
    "celu_",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "elu",
    "elu_",
    "feature_alpha_dropout",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_softmax",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]

relu_ = Tensor.relu_


# Libraries set attributes on these four and on relu, which a function written in C cannot have.


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Each element, times the slope where it is negative."""
    return _C.nn_leaky_relu(input, negative_slope, inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element, kept from 0 to 6."""
    return _C.nn_relu6(input, inplace)


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-x)) of each element."""
    return _C.sigmoid(input)


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element."""
    return _C.tanh(input)


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def form(input: Tensor, *args: Any, **keywords: Any) -> Tensor:
        return function(input, *args, **keywords, inplace=True)

    form.__name__ = form.__qualname__ = f"{function.__name__}_"
    form.__doc__ = f"Does {function.__name__}() in place."
    return form


celu_, elu_, hardtanh_, leaky_relu_ = _in_place(celu), _in_place(elu), _in_place(hardtanh), _in_place(leaky_relu)
rrelu_, selu_, threshold_ = _in_place(rrelu), _in_place(selu), _in_place(threshold)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element, or zero where it is negative."""
    return input.relu_() if inplace else input.relu()


def _implicit_dim(input: Tensor) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warn(f"an implicit dimension for softmax is deprecated; pass dim={dim}")
    return dim


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _core.dtype | None = None) -> Tensor:
    """The exponentials, scaled to sum to one along a dimension."""
    return input.softmax(_implicit_dim(input) if dim is None else dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _core.dtype | None = None
) -> Tensor:
    """The logarithm of softmax, without its overflow."""
    return input.log_softmax(_implicit_dim(input) if dim is None else dim, dtype)


def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _core.dtype | None = None) -> Tensor:
    """softmax() of the negatives."""
    return softmax(-input, dim, _stacklevel + 1, dtype)


def _drop_channels(input: Tensor, batched: bool, p: float, training: bool, inplace: bool) -> Tensor:
    dropped = nn_feature_dropout(input if batched else input.unsqueeze(0), p, training, inplace)
    return input if inplace else dropped if batched else dropped.squeeze(0)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """dropout() of whole channels of (batch, channels, length), with or without the batch."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: expected 2 or 3 dimensions, got shape {tuple(input.shape)}")
    return _drop_channels(input, input.ndim == 3, p, training, inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """dropout() of whole channels of (batch, channels, ...)."""
    if input.ndim != 4:
        warn(f"dropout2d: expected 4 dimensions; of shape {tuple(input.shape)}, the second is taken for the channels")
    return _drop_channels(input, True, p, training, inplace)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """dropout() of whole channels of (batch, channels, depth, height, width), with or without the batch."""
    if input.ndim not in (4, 5):
        warn(f"dropout3d: expected 4 or 5 dimensions, got shape {tuple(input.shape)}; dropout() drops single elements")
    return _drop_channels(input, input.ndim == 5, p, training, inplace)
