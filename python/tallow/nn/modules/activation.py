"""Nonlinearities, and multi-head attention."""

from __future__ import annotations

from typing import Any, ClassVar

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.linear import NonDynamicallyQuantizableLinear
from tallow.nn.modules.module import Module
from tallow.nn.modules.utils import _check_rank
from tallow.nn.parameter import _blank


class _InPlace(Module):
    """An activation that can write over its input."""

    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def extra_repr(self) -> str:
        return ", ".join(filter(None, [super().extra_repr(), "inplace=True" if self.inplace else ""]))


class ReLU(_InPlace):
    """Computes `max(x, 0)`.

    Args:
        inplace: whether to overwrite the input, which saves memory.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.ReLU()(torch.tensor([-1.0, 2.0])).tolist()
        [0.0, 2.0]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.relu(input, self.inplace)


class LeakyReLU(_InPlace):
    """Multiplies negative elements by `negative_slope`.

    Args:
        negative_slope: the slope below zero.
        inplace: whether to overwrite the input, which saves memory.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.LeakyReLU(0.25)(torch.tensor([-1.0, 2.0])).tolist()
        [-0.25, 2.0]
    """

    _repr_fields = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.negative_slope = negative_slope

    def forward(self, input: Tensor) -> Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


class RReLU(_InPlace):
    """A leaky ReLU whose slopes are random while training, and their mean otherwise."""

    _repr_fields = ("lower", "upper")

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.lower, self.upper = lower, upper

    def forward(self, input: Tensor) -> Tensor:
        return F.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class PReLU(Module):
    """A leaky ReLU that learns one slope, or one for each channel."""

    _repr_fields = ("num_parameters",)

    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        self.weight = _blank((num_parameters,), device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)

    def reset_parameters(self) -> None:
        """Sets the slopes to `init`."""
        init.constant_(self.weight, self.init)


class Threshold(_InPlace):
    """Puts `value` wherever the input is not above `threshold`."""

    _repr_fields = ("threshold", "value")

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.threshold, self.value = threshold, value

    def forward(self, input: Tensor) -> Tensor:
        return F.threshold(input, self.threshold, self.value, self.inplace)


class Hardtanh(_InPlace):
    """Clamps to a range. `min_value` and `max_value` are old names for its ends."""

    _repr_fields: ClassVar[tuple[str, ...]] = ("min_val", "max_val")

    def __init__(
        self,
        min_val: float = -1.0,
        max_val: float = 1.0,
        inplace: bool = False,
        min_value: float | None = None,
        max_value: float | None = None,
    ) -> None:
        super().__init__(inplace)
        self.min_val = min_val if min_value is None else min_value
        self.max_val = max_val if max_value is None else max_value
        if self.max_val <= self.min_val:
            raise AssertionError(f"Hardtanh: max_val ({self.max_val}) must be above min_val ({self.min_val})")

    def forward(self, input: Tensor) -> Tensor:
        return F.hardtanh(input, self.min_val, self.max_val, self.inplace)


class ReLU6(Hardtanh):
    """Clamps to the range from 0 to 6."""

    _repr_fields = ()

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0.0, 6.0, inplace)


class ELU(_InPlace):
    """Computes `alpha * (exp(x) - 1)` for negative x, and keeps the rest."""

    _repr_fields = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def forward(self, input: Tensor) -> Tensor:
        return F.elu(input, self.alpha, self.inplace)


class CELU(_InPlace):
    """Computes `alpha * (exp(x / alpha) - 1)` for negative x, and keeps the rest."""

    _repr_fields = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def forward(self, input: Tensor) -> Tensor:
        return F.celu(input, self.alpha, self.inplace)


class SELU(_InPlace):
    """An ELU scaled so that a mean of 0 and a variance of 1 are kept."""

    def forward(self, input: Tensor) -> Tensor:
        return F.selu(input, self.inplace)


class SiLU(_InPlace):
    """Computes `x * sigmoid(x)`.

    Args:
        inplace: whether to overwrite the input, which saves memory.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.SiLU()(torch.tensor([0.0, 20.0])).tolist()
        [0.0, 20.0]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.silu(input, self.inplace)


class Mish(_InPlace):
    """Computes `x * tanh(softplus(x))`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.mish(input, self.inplace)


class Hardsigmoid(_InPlace):
    """Computes `relu6(x + 3) / 6`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardsigmoid(input, self.inplace)

    def extra_repr(self) -> str:
        return ""


class Hardswish(_InPlace):
    """Computes `x * relu6(x + 3) / 6`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardswish(input, self.inplace)

    def extra_repr(self) -> str:
        return ""


class GELU(Module):
    """Multiplies x by the normal distribution's CDF at x, or by its tanh approximation.

    Args:
        approximate: "none" or "tanh".

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.GELU()(torch.tensor([0.0, 10.0])).tolist()
        [0.0, 10.0]
    """

    approximate = "none"

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return F.gelu(input, approximate=self.approximate)

    def extra_repr(self) -> str:
        return f"approximate={self.approximate!r}"


class GLU(Module):
    """Multiplies the first half of a dimension by the sigmoid of its second half."""

    _repr_fields = ("dim",)

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)


class Sigmoid(Module):
    """Computes `1 / (1 + exp(-x))`.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.Sigmoid()(torch.tensor([0.0, 20.0])).tolist()
        [0.5, 1.0]
    """

    def forward(self, input: Tensor) -> Tensor:
        return input.sigmoid()


class Tanh(Module):
    """Computes the hyperbolic tangent.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.Tanh()(torch.tensor([0.0, -20.0])).tolist()
        [0.0, -1.0]
    """

    def forward(self, input: Tensor) -> Tensor:
        return input.tanh()


class LogSigmoid(Module):
    """Computes `log(sigmoid(x))` without overflow."""

    def forward(self, input: Tensor) -> Tensor:
        return F.logsigmoid(input)


class Softsign(Module):
    """Computes `x / (1 + abs(x))`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.softsign(input)


class Tanhshrink(Module):
    """Computes `x - tanh(x)`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.tanhshrink(input)


class Softplus(Module):
    """Computes `log(1 + exp(beta * x)) / beta`, or x where `beta * x` is above `threshold`."""

    _repr_fields = ("beta", "threshold")

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Tensor) -> Tensor:
        return F.softplus(input, self.beta, self.threshold)


class _Shrink(Module):
    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def extra_repr(self) -> str:
        return str(self.lambd)


class Hardshrink(_Shrink):
    """Zeroes the elements within `lambd` of zero."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardshrink(input, self.lambd)


class Softshrink(_Shrink):
    """Moves each element towards zero by up to `lambd`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.softshrink(input, self.lambd)


class _AlongDim(Module):
    _repr_fields = ("dim",)
    dim: int | None = None

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim


class Softmax(_AlongDim):
    """Turns scores into probabilities along a dimension.

    `CrossEntropyLoss` takes the scores themselves, so leave this out before it.

    Args:
        dim: the dimension along which the results sum to 1.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.Softmax(dim=1)(torch.tensor([[3.0, 3.0]])).tolist()
        [[0.5, 0.5]]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.softmax(input, self.dim)


class Softmin(_AlongDim):
    """The softmax of the negated input."""

    def forward(self, input: Tensor) -> Tensor:
        return F.softmin(input, self.dim)


class LogSoftmax(_AlongDim):
    """Turns scores into log-probabilities along a dimension.

    Args:
        dim: the dimension along which the results' exponentials sum to 1.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> nn.LogSoftmax(dim=1)(torch.tensor([[200.0, 0.0]])).tolist()
        [[0.0, -200.0]]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.log_softmax(input, self.dim)


class Softmax2d(Module):
    """The softmax over the channels at each pixel."""

    def forward(self, input: Tensor) -> Tensor:
        _check_rank(self, input, 3, 4)
        return F.softmax(input, -3)


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends with several heads, and projects the result.

    Args:
        embed_dim, num_heads: E, the size of a query and of the output, and how many heads share it equally.
        dropout: the probability of dropping an attention weight in training.
        bias: whether the projections have biases.
        add_bias_kv, add_zero_attn: whether to append a learnt key and value, or ones of zeros.
        kdim, vdim: the size of a key and of a value, if not E.
        batch_first: whether sequences are (N, L, ...) and not (L, N, ...).
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        query (L, N, E), key (S, N, kdim) and value (S, N, vdim) give the output (L, N, E) and the weights (N, L, S).
        `key_padding_mask` is (N, S), and `attn_mask` (L, S) or (N * num_heads, L, S). True hides a position;
        floats are added to the scores. With `need_weights=False` the weights are None, which is faster.

    Example:
        >>> x = torch.randn(2, 5, 16)
        >>> output, weights = nn.MultiheadAttention(16, 4, batch_first=True)(x, x, x)
        >>> output.shape, weights.shape
        (torch.Size([2, 5, 16]), torch.Size([2, 5, 5]))
    """

    batch_first = False
    _qkv_same_embed_dim = True

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError(
                f"MultiheadAttention: embed_dim ({embed_dim}) and num_heads ({num_heads}) must be positive"
            )
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim must be divisible by num_heads, got {embed_dim} and {num_heads}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = embed_dim if kdim is None else kdim, embed_dim if vdim is None else vdim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim
        self.register_parameter("in_proj_weight", _blank((3 * embed_dim, embed_dim), device, dtype) if packed else None)
        for role, width in (("q", embed_dim), ("k", self.kdim), ("v", self.vdim)):
            self.register_parameter(
                f"{role}_proj_weight", None if packed else _blank((embed_dim, width), device, dtype)
            )
        self.register_parameter("in_proj_bias", _blank((3 * embed_dim,), device, dtype) if bias else None)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k = _blank((1, 1, embed_dim), device, dtype) if add_bias_kv else None
        self.bias_v = _blank((1, 1, embed_dim), device, dtype) if add_bias_kv else None
        self._reset_parameters()

    def _separate_weights(self) -> tuple[Any, Any, Any]:
        return (
            (None, None, None)
            if self._qkv_same_embed_dim
            else (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
        )

    def _reset_parameters(self) -> None:
        for fill, tensors in (
            (init.xavier_uniform_, (self.in_proj_weight, *self._separate_weights())),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for tensor in tensors:
                if tensor is not None:
                    fill(tensor)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        swap = self.batch_first and query.dim() == 3
        if swap and query is key is value:
            query = key = value = query.transpose(0, 1)
        elif swap:
            query, key, value = (x.transpose(0, 1) for x in (query, key, value))
        output, weights = F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            self.in_proj_weight,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout,
            self.out_proj.weight,
            self.out_proj.bias,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            not self._qkv_same_embed_dim,
            *self._separate_weights(),
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
        )
        return output.transpose(0, 1) if swap else output, weights
