"""Linear maps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.lazy import _LazyLayer
from tallow.nn.modules.module import Module
from tallow.nn.parameter import _blank


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


class Linear(Module):
    """Computes `input @ weight.T + bias` over the last dimension.

    Args:
        in_features, out_features: the size of the last dimension, before and after.
        bias: whether to learn a bias.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        (..., in_features) gives (..., out_features). `weight` is (out_features, in_features).

    Example:
        >>> nn.Linear(20, 5)(torch.randn(8, 20)).shape
        torch.Size([8, 5])
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = _blank((out_features, in_features), device, dtype)
        self.register_parameter("bias", _blank((out_features,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        init._reset_projection(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class NonDynamicallyQuantizableLinear(Linear):
    """A `Linear`, under the name that attention's output projection has in pickles."""


_LinearWithBias = NonDynamicallyQuantizableLinear  # its name in pickles from PyTorch 1.6 to 1.8


class LazyLinear(_LazyLayer, Linear):
    """A `Linear` that takes `in_features` from its first input."""

    cls_to_become = Linear

    def _fit(self, input: Tensor) -> dict[str, Sequence[int]]:
        self.in_features = input.shape[-1]
        return {"weight": (self.out_features, self.in_features), "bias": (self.out_features,)}


class Bilinear(Module):
    """Computes `input1 @ weight[k] @ input2 + bias[k]` for each output feature k."""

    _repr_fields = ("in1_features", "in2_features", "out_features")

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        if in1_features <= 0:
            raise ValueError(f"Bilinear: in1_features must be positive, got {in1_features}")
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        self.weight = _blank((out_features, in1_features, in2_features), device, dtype)
        self.register_parameter("bias", _blank((out_features,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        bound = 1 / math.sqrt(self.in1_features)
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"
