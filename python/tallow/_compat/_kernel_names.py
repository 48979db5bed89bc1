"""The names in `torch` of what programs usually reach as methods or in `nn.functional`. Some order their arguments
differently, or have fewer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.nn import functional as F

_METHODS = """
    abs_ acos_ acosh_ addmv_ arccos_ arccosh_ arcsin_ arcsinh_ arctan_ arctanh_ as_strided_ asin_ asinh_ atan_ atanh_
    ceil_ clamp_ clamp_max_ clamp_min_ clip_ conj_physical_ cos_ cosh_ deg2rad_ erf_ erfc_ exp2_ exp_ expm1_ fix_ floor_
    frac_ gcd_ get_device i0_ is_conj is_inference is_neg is_nonzero lcm_ ldexp_ log10_ log1p_ log2_ log_ logit_
    nan_to_num_ neg_ negative_ rad2deg_ reciprocal_ resize_as_ round_ rsqrt_ sigmoid_ sin_ sinc_ sinh_ sqrt_ square_
    tan_ tanh_ trunc_ xlogy_
"""
_FUNCTIONAL = """
    adaptive_avg_pool1d avg_pool1d bilinear celu celu_ max_pool1d max_pool1d_with_indices max_pool2d max_pool3d
    native_channel_shuffle relu_ rrelu rrelu_ selu selu_ threshold threshold_
"""
_made: dict[str, Callable[..., Any]] = {name: getattr(F, name) for name in _FUNCTIONAL.split()}


def _add(name: str, function: Callable[..., Any], doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    _made[name] = function


def _method(name: str) -> Callable[..., Any]:
    return lambda input, *args, **keywords: getattr(input, name)(*args, **keywords)


def _dropout(op: Callable[..., Tensor], in_place: bool) -> Callable[..., Tensor]:
    return lambda input, p, train: op(input, p, bool(train), in_place)


def _layers(cell: str) -> Callable[..., Any]:
    def run(input: Tensor, *args: Any) -> Any:
        is_packed = isinstance(args[2], Sequence)
        batch_sizes, args = (args[0].tolist(), (*args[1:], False)) if is_packed else (None, args)
        state, weights, has_biases, layers, dropout, train, bidirectional, batch_first = args
        steps, state = input.transpose(0, 1) if batch_first else input, state if cell == "LSTM" else [state]
        y, *last = _C._recurrent(
            cell, steps, batch_sizes, state, weights, has_biases, layers, dropout * train, bidirectional
        )
        return (y.transpose(0, 1) if batch_first else y, *last)

    return run


def _cell(cell: str) -> Callable[..., Any]:
    def step(input: Tensor, hx: Any, w_ih: Tensor, w_hh: Tensor, b_ih: Any = None, b_hh: Any = None) -> Any:
        state = _C._recurrent_cell(cell, input, hx if cell == "LSTM" else [hx], w_ih, w_hh, b_ih, b_hh)
        return state if cell == "LSTM" else state[0]

    return step


for _name in _METHODS.split():
    _add(_name, _method(_name), f"Tensor.{_name}() as a function.")
for _name in ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"):
    _add(_name, _dropout(getattr(_C, f"nn_{_name}"), False), "Drops with probability p, if `train`.")
    _add(f"{_name}_", _dropout(getattr(_C, f"nn_{_name}"), True), f"Does {_name}() in place.")
for _name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    _add(_name, _layers(_name.upper()), "Recurrent layers over a padded or a packed sequence, from a list of weights.")
    _add(f"{_name}_cell", _cell(_name.upper()), "One step of a recurrent layer.")


def adaptive_max_pool1d(input: Tensor, output_size: Any) -> Any:
    """The maxima, and where they were."""
    return F.adaptive_max_pool1d(input, output_size, True)


def affine_grid_generator(theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    """nn.functional.affine_grid()."""
    return F.affine_grid(theta, size, align_corners)


def batch_norm(input: Tensor, weight: Any, bias: Any, running_mean: Any, running_var: Any, *rest: Any) -> Tensor:
    """Then come `training`, `momentum`, `eps`, and a hint about cuDNN."""
    return F.batch_norm(input, running_mean, running_var, weight, bias, *rest[:3])


def instance_norm(input: Tensor, weight: Any, bias: Any, running_mean: Any, running_var: Any, *rest: Any) -> Tensor:
    """Then come `use_input_stats`, `momentum`, `eps`, and a hint about cuDNN."""
    return F.instance_norm(input, running_mean, running_var, weight, bias, *rest[:3])


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Any:
    """Any of the six convolutions."""
    if transposed:
        spread = getattr(_C, f"conv_transpose{weight.ndim - 2}d")
        return spread(input, weight, bias, stride, padding, output_padding, groups, dilation)
    return getattr(_C, f"conv{weight.ndim - 2}d")(input, weight, bias, stride, padding, dilation, groups)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Tensor:
    """A negative `padding_idx` means none."""
    return F.embedding(indices, weight, None if padding_idx < 0 else padding_idx, None, 2, scale_grad_by_freq, sparse)


def grid_sampler(input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool) -> Any:
    """nn.functional.grid_sample() with its modes as numbers."""
    modes = ("bilinear", "nearest", "bicubic")[interpolation_mode], ("zeros", "border", "reflection")[padding_mode]
    return F.grid_sample(input, grid, *modes, align_corners)


grid_sampler_2d = grid_sampler_3d = grid_sampler


def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """The norm of each slice along a dimension, or for -1 of the whole."""
    others = [each for each in range(v.ndim) if each != dim % v.ndim]
    return v.norm(pow) if dim == -1 else v.norm(pow, others, keepdim=True) if others else v.abs()


globals().update(_made)
__all__ = [
    "adaptive_max_pool1d", "affine_grid_generator", "batch_norm", "convolution", "embedding", "grid_sampler",
    "grid_sampler_2d", "grid_sampler_3d", "instance_norm", "norm_except_dim",
]  # fmt: skip
__all__ += list(_made)
for _name in set(__all__) - set(_FUNCTIONAL.split()):
    globals()[_name].__module__ = "tallow"
