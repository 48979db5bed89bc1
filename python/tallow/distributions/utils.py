"""Small pieces that distributions are built from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeVar

from tallow import _core
from tallow._C import Tensor
from tallow.autograd.grad_mode import enable_grad
from tallow.functional import broadcast_tensors

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

euler_constant = 0.5772156649015329
_Value = TypeVar("_Value")


class lazy_property(cached_property[_Value]):
    """An attribute that is computed at its first use, with gradients even if that use has none."""

    if not TYPE_CHECKING:  # which goes by cached_property's overloads

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            with enable_grad():
                return super().__get__(instance, owner)


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Tensors of one shape; numbers take the dtype and device of the first tensor."""
    if not all(isinstance(value, (Tensor, Number)) for value in values):
        raise ValueError(f"expected tensors or numbers, not {[type(value).__name__ for value in values]}")
    model = next((value for value in values if isinstance(value, Tensor)), None)
    dtype, device = (_core.get_default_dtype(), None) if model is None else (model.dtype, model.device)
    tensors = [
        value if isinstance(value, Tensor) else _core.tensor(value, dtype=dtype, device=device) for value in values
    ]
    if all(tensor.shape == tensors[0].shape for tensor in tensors):
        return tuple(tensors)
    return tuple(broadcast_tensors(*tensors))


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities kept just inside (0, 1)."""
    eps = _core.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Probabilities from log-odds, or from the log-weights along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Log-odds, or else logarithms, that stay finite at 0 and 1."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def _lower_positions(size: int, diag: int, device: _core.device) -> Tensor:
    if not -size <= diag < size:
        raise ValueError(f"diag must be from {-size} to {size - 1}, not {diag}")
    rows = _core.arange(size, device=device)
    return rows <= rows.unsqueeze(-1) + diag


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements on and below a diagonal of each matrix, row after row."""
    return mat[..., _lower_positions(mat.shape[-1], diag, mat.device)]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of tril_matrix_to_vec(), with zeros above the diagonal."""
    count, above = vec.shape[-1], max(diag, 0)
    size = (math.isqrt(8 * (count + above * (above + 1)) + 1) - 1) // 2 - diag
    lower = _lower_positions(size, diag, vec.device)
    if (size + diag) * (size + diag + 1) // 2 - above * (above + 1) != count:
        raise ValueError(f"{count} elements do not fill a square matrix up to its diagonal {diag}")
    matrix = vec.new_zeros((*vec.shape[:-1], size, size))
    matrix[..., lower] = vec
    return matrix


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def _standard_normal(shape: Sequence[int], dtype: _core.dtype, device: _core.device) -> Tensor:
    return _core.empty(tuple(shape), dtype=dtype, device=device).normal_()


def _softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), for any x."""
    return _core.logaddexp(x, _core.zeros_like(x))


def _weighted(weight: Tensor, logarithm: Tensor) -> Tensor:
    """weight * logarithm, where no weight at all cancels the logarithm of zero."""
    return weight * logarithm.masked_fill((weight == 0) & logarithm.isinf(), 0)
