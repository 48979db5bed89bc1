"""The transforms to vectors of probabilities, and to the matrices of covariances."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core, linalg
from tallow._C import Tensor
from tallow._types import Size
from tallow.distributions import constraints
from tallow.distributions.transforms._base import _Builtin
from tallow.distributions.utils import _softplus, tril_matrix_to_vec, vec_to_tril_matrix


class SoftmaxTransform(_Builtin):
    """The softmax of the last dimension, whose inverse picks the logarithms."""

    domain = constraints.real_vector
    codomain = constraints.simplex
    bijective = False

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


def _last_size(shape: Sequence[int]) -> int:
    if not shape:
        raise ValueError("the transform needs at least one dimension")
    return shape[-1]


def _before_each(values: Tensor) -> Tensor:
    """For each element of the last dimension, and for its end, the sum of those before."""
    return _core.cat([values.new_zeros((*values.shape[:-1], 1)), values.cumsum(-1)], -1)


def _from_each(values: Tensor) -> Tensor:
    """For each element of the last dimension, its sum with those after."""
    return values.flip(-1).cumsum(-1).flip(-1)


class StickBreakingTransform(_Builtin):
    """From n numbers to n + 1 probabilities: each takes its share of what is left. Zeros give equal ones."""

    domain = constraints.real_vector
    codomain = constraints.simplex

    @staticmethod
    def _offsets(like: Tensor) -> Tensor:
        return _core.arange(like.shape[-1], 0, -1, dtype=like.dtype, device=like.device).log()

    def _logs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Of the share that each takes, and of what is left for each."""
        odds = x - self._offsets(x)
        return -_softplus(-odds), _before_each(-_softplus(odds))

    def _call(self, x: Tensor) -> Tensor:
        share, left = self._logs(x)
        y = _core.cat([share + left[..., :-1], left[..., -1:]], -1).exp().clamp(min=_core.finfo(x.dtype).tiny)
        return y / y.sum(-1, keepdim=True)

    def _inverse(self, y: Tensor) -> Tensor:
        left = _from_each(y[..., 1:]).clamp(min=_core.finfo(y.dtype).tiny)
        return y[..., :-1].log() - left.log() + self._offsets(left)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        share, left = self._logs(x)
        return (share + left[..., 1:]).sum(-1)

    def forward_shape(self, shape: Sequence[int]) -> Size:
        return Size((*shape[:-1], _last_size(shape) + 1))

    def inverse_shape(self, shape: Sequence[int]) -> Size:
        return Size((*shape[:-1], _last_size(shape) - 1))


class CorrCholeskyTransform(_Builtin):
    """From n (n - 1) / 2 numbers to the Cholesky factor of n by n correlations.

    In each row, an element is the tanh of its number, times the length that those before have left of 1.
    """

    domain = constraints.real_vector
    codomain = constraints.corr_cholesky

    @staticmethod
    def _logs(numbers: Tensor) -> tuple[Tensor, Tensor]:
        """Of the part of the length that each element leaves, and of the length that is left for each."""
        leaves = math.log(2) - _core.logaddexp(numbers, -numbers)
        return leaves, _before_each(leaves[..., :-1])

    def _call(self, x: Tensor) -> Tensor:
        numbers = vec_to_tril_matrix(x, -1)
        diagonal = _core.eye(numbers.shape[-1], dtype=x.dtype, device=x.device)
        return (numbers.tanh() + diagonal) * self._logs(numbers)[1].exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) * tril_matrix_to_vec(_from_each(y.square()), -1).rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        leaves, left = self._logs(vec_to_tril_matrix(x, -1))
        return (2 * leaves + left).tril(-1).sum((-2, -1))

    def forward_shape(self, shape: Sequence[int]) -> Size:
        size = (math.isqrt(8 * _last_size(shape) + 1) + 1) // 2
        if size * (size - 1) != 2 * shape[-1]:
            raise ValueError(f"{shape[-1]} numbers do not fill the lower triangle of a matrix")
        return Size((*shape[:-1], size, size))

    def inverse_shape(self, shape: Sequence[int]) -> Size:
        if len(shape) < 2 or shape[-1] != shape[-2]:
            raise ValueError(f"expected square matrices, not the shape {tuple(shape)}")
        return Size((*shape[:-2], shape[-1] * (shape[-1] - 1) // 2))


class LowerCholeskyTransform(_Builtin):
    """The lower triangle of a matrix, with the exponentials of its diagonal."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.lower_cholesky
    bijective = False

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(_Builtin):
    """The matrix whose Cholesky factor LowerCholeskyTransform gives."""

    domain = LowerCholeskyTransform.domain
    codomain = constraints.positive_definite
    bijective = False

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(linalg.cholesky(y))
