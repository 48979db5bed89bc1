"""Initialisers. Each fills a tensor in place, outside autograd, and returns it."""

from __future__ import annotations

import math
from collections import abc
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd.grad_mode import no_grad
from tallow.random import Generator

_UNIT_GAIN = "linear sigmoid conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d"
_GAINS = dict.fromkeys(_UNIT_GAIN.split(), 1) | {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}

# With less of the normal distribution than this between its bounds, trunc_normal_ proposes uniform values instead.
_MASS_FOR_NORMAL_PROPOSALS = 0.3
_MASS_FOR_INVERSION = 1e-6


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's spread that keeps the variance level through a nonlinearity."""
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        raise ValueError(f"calculate_gain: no gain is known for the nonlinearity {nonlinearity!r}")
    slope = 0.01 if param is None else param
    if isinstance(slope, bool) or not isinstance(slope, (int, float)):
        raise ValueError(f"calculate_gain: the negative slope must be a number, got {param!r}")
    return math.sqrt(2 / (1 + slope**2))


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.dim() < 2:
        raise ValueError(f"fan in and fan out need at least 2 dimensions, got shape {tuple(tensor.shape)}")
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    fan_in, fan_out = _calculate_fan_in_and_fan_out(tensor)
    return fan_in if mode.lower() == "fan_in" else fan_out


# Libraries swap the public functions out while they build a model, so those do not call one another.
def _no_grad_uniform_(tensor: Tensor, a: float, b: float, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(tensor: Tensor, mean: float, std: float, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draws uniformly between `a` and `b`."""
    return _no_grad_uniform_(tensor, a, b, generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draws from a normal distribution."""
    return _no_grad_normal_(tensor, mean, std, generator)


def _redraw_outliers(like: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None) -> Tensor:
    values = _core.empty_like(like).normal_(mean, std, generator=generator)
    while (outside := (values < a) | (values > b)).any():
        values = _core.where(outside, _core.empty_like(like).normal_(mean, std, generator=generator), values)
    return values


def _invert_distribution(
    like: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None
) -> Tensor:
    """One pass, and no wait for the device."""
    ends = (math.erf((bound - mean) / (std * math.sqrt(2))) for bound in (a, b))
    uniform = _core.empty_like(like, dtype=_core.float64).uniform_(*ends, generator=generator)
    return (uniform.erfinv() * (std * math.sqrt(2)) + mean).clamp(a, b)


def _accept_by_density(
    like: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None
) -> Tensor:
    """Keeps a uniform proposal with a chance of its density over the highest density between the bounds."""
    log_peak = -0.5 * ((min(max(mean, a), b) - mean) / std) ** 2
    values, waiting = like, _core.ones_like(like, dtype=_core.bool)
    while waiting.any():
        proposed = _core.empty_like(like).uniform_(a, b, generator=generator)
        log_chance = -0.5 * ((proposed - mean) / std) ** 2 - log_peak
        values = _core.where(waiting, proposed, values)
        waiting &= _core.empty_like(like).uniform_(generator=generator).log() > log_chance
    return values


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draws from the part of a normal distribution between the values `a` and `b`."""
    if tensor.is_meta:
        return tensor
    if not a - 2 * std <= mean <= b + 2 * std:
        warn(f"trunc_normal_: the mean {mean} is over 2 standard deviations outside [{a}, {b}]")
    below_a, below_b = (math.erf((bound - mean) / (std * math.sqrt(2))) / 2 for bound in (a, b))
    draw = _redraw_outliers if below_b - below_a > _MASS_FOR_NORMAL_PROPOSALS else _accept_by_density
    if not tensor.is_cpu and below_b - below_a > _MASS_FOR_INVERSION:
        draw = _invert_distribution
    with no_grad():
        return tensor.copy_(draw(tensor, mean, std, a, b, generator))


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Sets every element to `val`."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Sets every element to one."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Sets every element to zero."""
    return _no_grad_fill_(tensor, 0)


def eye_(tensor: Tensor) -> Tensor:
    """Makes a matrix the identity."""
    if tensor.dim() != 2:
        raise ValueError(f"eye_: expected a matrix, got shape {tuple(tensor.shape)}")
    with no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Makes a convolution's weight pass as many channels through unchanged as it can."""
    if tensor.dim() not in (3, 4, 5):
        raise ValueError(f"dirac_: expected 3, 4 or 5 dimensions, got shape {tuple(tensor.shape)}")
    if tensor.shape[0] % groups:
        raise ValueError(f"dirac_: {tensor.shape[0]} output channels do not divide into {groups} groups")
    centre = (..., *(size // 2 for size in tensor.shape[2:]))
    with no_grad():
        tensor.zero_()[centre].unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draws uniformly, with a variance of gain² over the mean of fan in and fan out."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draws normally, with a variance of gain² over the mean of fan in and fan out."""
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warn(f"Initializing zero-element tensors does nothing, and this one has shape {tuple(tensor.shape)}")
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draws uniformly, with a variance of the nonlinearity's gain² over the fan; `a` is a leaky ReLU's slope."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draws normally, with a variance of the nonlinearity's gain² over the fan; `a` is a leaky ReLU's slope."""
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def _orthonormal_columns(tall: Tensor) -> Tensor:
    """The Q of the one QR decomposition whose R has a positive diagonal."""
    q, r = _core.qr(tall.float() if tall.dtype.itemsize < 4 else tall)
    return q * r.diagonal().sgn()


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Draws orthogonal rows or columns of length `gain`; dimensions after the first count as one."""
    if tensor.dim() < 2:
        raise ValueError(f"orthogonal_: expected at least 2 dimensions, got shape {tuple(tensor.shape)}")
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    rows, columns = len(tensor), tensor.numel() // len(tensor)
    noise = tensor.new_empty((rows, columns)).normal_(generator=generator)
    matrix = _orthonormal_columns(noise.t()).t() if rows < columns else _orthonormal_columns(noise)
    with no_grad():
        return tensor.copy_(matrix.reshape(tensor.shape)).mul_(gain)


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Draws a matrix normally, then zeroes the fraction `sparsity` of each column."""
    if tensor.dim() != 2:
        raise ValueError(f"sparse_: expected a matrix, got shape {tuple(tensor.shape)}")
    rows, columns = tensor.shape
    with no_grad():
        tensor.normal_(0, std, generator=generator)
        for column in range(columns):
            tensor[_core.randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _reset_projection(weight: Tensor, bias: Tensor | None) -> None:
    """The default of linear layers and convolutions: uniform within 1 / sqrt(fan in)."""
    kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        fan_in = _calculate_correct_fan(weight, "fan_in")
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        uniform_(bias, -bound, bound)


def _reset_affine(weight: Tensor | None, bias: Tensor | None) -> None:
    """The default of norms: a scale of one and a shift of zero."""
    if weight is not None:
        ones_(weight)
    if bias is not None:
        zeros_(bias)


def _old_spelling(current: abc.Callable[..., Tensor]) -> abc.Callable[..., Tensor]:
    def call(*args: Any, **kwargs: Any) -> Tensor:
        warn(f"init.{call.__name__} is now spelled init.{current.__name__}", FutureWarning)
        return current(*args, **kwargs)

    call.__name__ = call.__qualname__ = current.__name__.removesuffix("_")
    call.__doc__ = f"The old spelling of `{current.__name__}`."
    return call


uniform = _old_spelling(uniform_)
normal = _old_spelling(normal_)
constant = _old_spelling(constant_)
eye = _old_spelling(eye_)
dirac = _old_spelling(dirac_)
xavier_uniform = _old_spelling(xavier_uniform_)
xavier_normal = _old_spelling(xavier_normal_)
kaiming_uniform = _old_spelling(kaiming_uniform_)
kaiming_normal = _old_spelling(kaiming_normal_)
orthogonal = _old_spelling(orthogonal_)
sparse = _old_spelling(sparse_)
