"""Losses. Each gives a value for each element or sample, or their mean or sum, as `reduction` says.

`size_average` and `reduce` are the old way to choose the reduction, and win over `reduction` if given.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.nn._reduction import get_enum, legacy_get_string

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "cross_entropy",
    "ctc_loss",
    "gaussian_nll_loss",
    "hinge_embedding_loss",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "linear_cross_entropy",
    "margin_ranking_loss",
    "mse_loss",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "multilabel_soft_margin_loss",
    "nll_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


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
    return _C._nll_loss(input, target, weight, _code(size_average, reduce, reduction), ignore_index)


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
    return _C._cross_entropy(input, target, weight, code, ignore_index, label_smoothing)


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: Any = None,
) -> Tensor:
    """cross_entropy() of linear(). With `options`, the logits of only a chunk of the batch exist at a time."""
    if options and options.acc_dtype and options.acc_dtype.itemsize > max(input.element_size(), 4):
        raise NotImplementedError(f"linear_cross_entropy: Tallow cannot sum {input.dtype} in {options.acc_dtype}")
    # By default a chunk's logits are about as large as the weight.
    chunk = options and (options.batch_chunk_size or max(input.size(-1), 256))
    arguments = weight, get_enum(reduction), ignore_index, label_smoothing, chunk
    return _C._linear_cross_entropy(input, linear_weight, linear_bias, target, *arguments)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared difference."""
    return _C._mse_loss(input, target, weight, _code(size_average, reduce, reduction))


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute difference."""
    return _C._l1_loss(input, target, weight, _code(size_average, reduce, reduction))


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute difference, rounded off within beta of zero."""
    return _C._smooth_l1_loss(input, target, _code(size_average, reduce, reduction), beta)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared difference up to delta, and a straight line from there on."""
    return _C._huber_loss(input, target, weight, get_enum(reduction), delta)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy between two probabilities of a yes."""
    return _C._binary_cross_entropy(input, target, weight, _code(size_average, reduce, reduction))


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """binary_cross_entropy() of the sigmoid of the input, without its overflow."""
    return _C._binary_cross_entropy_with_logits(
        input, target, weight, _code(size_average, reduce, reduction), pos_weight
    )


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negated log-likelihood of counts under Poisson rates, or their logarithms."""
    return _C._poisson_nll_loss(input, target, log_input, full, eps, _code(size_average, reduce, reduction))


def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    """The negated log-likelihood of the target under normal distributions."""
    return _C._gaussian_nll_loss(input, target, var, full, eps, get_enum(reduction))


def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """log(1 + exp(-input * target))."""
    return _C._soft_margin_loss(input, target, _code(size_average, reduce, reduction))


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The mean over the classes of binary_cross_entropy_with_logits()."""
    return _C._multilabel_soft_margin_loss(input, target, weight, _code(size_average, reduce, reduction))


def multilabel_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    """A hinge between each listed class and each other one; a -1 ends the list."""
    return _C._multilabel_margin_loss(input, target, _code(size_average, reduce, reduction))


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """A hinge between the target's class and each other one."""
    return _C._multi_margin_loss(input, target, p, margin, weight, _code(size_average, reduce, reduction))


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The input where the target is 1, and what it lacks of the margin where that is -1."""
    return _C._hinge_embedding_loss(input, target, margin, _code(size_average, reduce, reduction))


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far the input that the target favours is from leading by the margin."""
    return _C._margin_ranking_loss(input1, input2, target, margin, _code(size_average, reduce, reduction))


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cosine where the target is 1, and the cosine beyond the margin where it is -1."""
    return _C._cosine_embedding_loss(input1, input2, target, margin, _code(size_average, reduce, reduction))


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The divergence of the target from the input, which holds log-probabilities. 'batchmean' gives it per sample."""
    if reduction != "batchmean" or size_average is not None or reduce is not None:
        return _C._kl_div(input, target, _code(size_average, reduce, reduction), log_target)
    return _C._kl_div(input, target, get_enum("sum"), log_target) / (input.shape[0] if input.ndim else 1)


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """How far the negative is from being further from the anchor than the positive, by the margin."""
    if not anchor.ndim == positive.ndim == negative.ndim:
        raise RuntimeError("the anchor, the positive and the negative must have as many dimensions")
    distance = distance_function or _C.pairwise_distance
    far = distance(anchor, negative).minimum(distance(positive, negative)) if swap else distance(anchor, negative)
    return _C._triplet_loss(distance(anchor, positive), far, margin, get_enum(reduction))


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """triplet_margin_with_distance_loss() with the p-norm as the distance."""
    if size_average is not None or reduce is not None:
        reduction = legacy_get_string(size_average, reduce)
    distance = functools.partial(_C.pairwise_distance, p=p, eps=eps)
    return triplet_margin_with_distance_loss(
        anchor, positive, negative, distance_function=distance, margin=margin, swap=swap, reduction=reduction
    )


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """The negated log-likelihood of label sequences over all their alignments with (time, batch, classes)."""
    steps, lengths = (n.tolist() if isinstance(n, Tensor) else n for n in (input_lengths, target_lengths))
    return _C._ctc_loss(log_probs, targets, steps, lengths, blank, get_enum(reduction), zero_infinity)
