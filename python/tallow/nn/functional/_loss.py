"""Losses. Each gives a value for each element or sample, or their mean or sum, as `reduction` says.

`size_average` and `reduce` are the old way to choose the reduction, and win over `reduction` if given.
"""

from __future__ import annotations

from tallow import _C
from tallow._C import Tensor
from tallow.nn._reduction import get_enum, legacy_get_string

__all__ = ["cross_entropy", "mse_loss", "nll_loss"]


def _code(size_average: bool | None, reduce: bool | None, reduction: str) -> int:
    return get_enum(reduction if size_average is None and reduce is None else legacy_get_string(size_average, reduce))


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negated log-probability of each target's class."""
    return _C.nn_nll_loss(input, target, weight, _code(size_average, reduce, reduction), ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy between the softmax of the input and a target of class indices or probabilities."""
    code = _code(size_average, reduce, reduction)
    return _C.nn_cross_entropy(input, target, weight, code, ignore_index, label_smoothing)


def mse_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """The squared difference."""
    return _C.nn_mse_loss(input, target, _code(size_average, reduce, reduction))
