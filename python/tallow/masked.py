"""Reductions and normalisations of the elements where a mask is true. The others count as the op's identity."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C, _core, _types, linalg
from tallow._C import Tensor

__all__ = [
    "amax", "amin", "argmax", "argmin", "cumprod", "cumsum", "log_softmax", "logaddexp", "logsumexp", "mean", "median",
    "norm", "normalize", "prod", "softmax", "softmin", "std", "sum", "var",
]  # fmt: skip

_Dims = int | Sequence[int] | None
_Dtype = _types.dtype | None


def _filled(x: Tensor, mask: Tensor | None, identity: float, dtype: _Dtype = None) -> Tensor:
    """An infinity stands for the end of the dtype's range."""
    if math.isinf(identity) and not (x.is_floating_point() or x.is_complex()):
        bounds = (False, True) if x.dtype is _core.bool else (_core.iinfo(x.dtype).min, _core.iinfo(x.dtype).max)
        identity = bounds[identity > 0]
    filled = x if mask is None else x.where(mask.bool().expand_as(x), x.new_full((), identity))
    return filled if dtype is None else filled.to(dtype)


def _dims(x: Tensor, dim: _Dims) -> list[int]:
    listed = [dim] if isinstance(dim, int) else list(dim or ())
    return listed or list(range(x.ndim))


def _reduction(name: str, identity: float, reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(
        input: Tensor, dim: _Dims = None, *, keepdim: bool = False, dtype: _Dtype = None, mask: Tensor | None = None
    ) -> Tensor:
        return reduce(_filled(input, mask, identity), dim, bool(keepdim), dtype)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{name}() of the elements where the mask is true."
    return function


def _product(x: Tensor, dim: _Dims, keepdim: bool, dtype: _Dtype) -> Tensor:
    dims = sorted((d % max(x.ndim, 1) for d in _dims(x, dim)), reverse=True)
    for each in dims or [0]:
        x = x.prod(each, keepdim, dtype=dtype)
    return x


sum = _reduction("sum", 0, lambda x, dim, keep, dtype: x.sum(_dims(x, dim), keep, dtype=dtype))
prod = _reduction("prod", 1, _product)
amax = _reduction("amax", -math.inf, lambda x, dim, keep, dtype: x.amax(_dims(x, dim), keep).to(dtype or x.dtype))
amin = _reduction("amin", math.inf, lambda x, dim, keep, dtype: x.amin(_dims(x, dim), keep).to(dtype or x.dtype))
argmax = _reduction("argmax", -math.inf, lambda x, dim, keep, dtype: x.argmax(dim, keep).to(dtype or x.dtype))
argmin = _reduction("argmin", math.inf, lambda x, dim, keep, dtype: x.argmin(dim, keep).to(dtype or x.dtype))
logsumexp = _reduction(
    "logsumexp", -math.inf, lambda x, dim, keep, dtype: x.logsumexp(_dims(x, dim), keep).to(dtype or x.dtype)
)


def _along(name: str, identity: float, apply: Callable[[Tensor, int], Tensor]) -> Callable[..., Tensor]:
    def function(input: Tensor, dim: int, *, dtype: _Dtype = None, mask: Tensor | None = None) -> Tensor:
        return apply(_filled(input, mask, identity, dtype), dim).to(dtype or input.dtype)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{name}() along a dimension, of the elements where the mask is true."
    return function


cumsum = _along("cumsum", 0, _C.cumsum)
cumprod = _along("cumprod", 1, _C.cumprod)
softmax = _along("softmax", -math.inf, _C.softmax)
log_softmax = _along("log_softmax", -math.inf, _C.log_softmax)
softmin = _along("softmin", math.inf, lambda x, dim: (-x).softmax(dim))


def _count(x: Tensor, dim: _Dims, keepdim: bool, mask: Tensor | None) -> Tensor:
    return sum(_C.ones_like(x, dtype=_core.int64), dim, keepdim=keepdim, mask=mask)


def mean(
    input: Tensor, dim: _Dims = None, *, keepdim: bool = False, dtype: _Dtype = None, mask: Tensor | None = None
) -> Tensor:
    """The mean of the elements where the mask is true, which is NaN if there are none."""
    total = sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask)
    if not (total.is_floating_point() or total.is_complex()):
        raise ValueError(f"mean(): the dtype must be floating point or complex, not {dtype or input.dtype}")
    return total / _count(input, dim, keepdim, mask)


def var(
    input: Tensor,
    dim: _Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: _Dtype = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The variance of the elements where the mask is true."""
    if unbiased is not None and correction is not None:
        raise ValueError("var(): give only one of unbiased and correction")
    correction = correction if correction is not None else 1 if unbiased is None else int(unbiased)
    x = input.to(dtype or input.dtype)
    x = x if x.is_floating_point() or x.is_complex() else x.float()
    deviations = _filled(_filled(x, mask, 0) - mean(x, dim, keepdim=True, mask=mask), mask, 0)
    squares = sum(_C.real(deviations * deviations.conj()), dim, keepdim=keepdim)
    return squares / (_count(x, dim, keepdim, mask).to(squares.dtype) - correction).clamp(min=0)


def std(input: Tensor, dim: _Dims = None, unbiased: bool | None = None, **options: Any) -> Tensor:
    """The square root of var()."""
    return var(input, dim, unbiased, **options).sqrt()


def median(
    input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: _Dtype = None, mask: Tensor | None = None
) -> Tensor:
    """The lower median of the elements where the mask is true, which is NaN if there are none."""
    found = _filled(input if input.is_floating_point() else input.double(), mask, math.nan).nanmedian(dim, keepdim)[0]
    if not input.is_floating_point() and found.isnan().any():
        raise ValueError("median(): some integers have no element left by the mask")
    return found.to(dtype or input.dtype)


def norm(
    input: Tensor,
    ord: float = 2.0,
    dim: _Dims = None,
    *,
    keepdim: bool = False,
    dtype: _Dtype = None,
    mask: Tensor | None = None,
) -> Tensor:
    """The vector norm of the elements where the mask is true."""
    return linalg.vector_norm(_filled(input, mask, math.inf if ord < 0 else 0), ord, dim, bool(keepdim), dtype=dtype)


def normalize(
    input: Tensor, ord: float, dim: int, *, eps: float = 1e-12, dtype: _Dtype = None, mask: Tensor | None = None
) -> Tensor:
    """The elements where the mask is true over their norm, and zeros elsewhere."""
    return _filled(input, mask, 0, dtype) / norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask).clamp(min=eps)


def logaddexp(
    input: Tensor,
    other: Tensor,
    *,
    dtype: _Dtype = None,
    input_mask: Tensor | None = None,
    other_mask: Tensor | None = None,
) -> Tensor:
    """logaddexp() of two tensors, each with its own mask."""
    total = _C.logaddexp(_filled(input, input_mask, -math.inf), _filled(other, other_mask, -math.inf))
    return total.to(dtype or input.dtype)
