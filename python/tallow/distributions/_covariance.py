"""What the distributions that have a covariance matrix share."""

from __future__ import annotations

from tallow import _core, linalg
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.distributions.utils import lazy_property


def solve_lower(lower: Tensor, right: Tensor) -> Tensor:
    """lower^-1 @ right. Batch dimensions that `lower` lacks become columns, so that it is not copied for each."""
    extra = right.ndim - lower.ndim
    if extra <= 0:
        return linalg.solve_triangular(lower, right, upper=False)
    front, back = tuple(range(extra)), tuple(range(-extra, 0))
    columns = right.movedim(front, back)
    solved = linalg.solve_triangular(lower, columns.flatten(-extra - 1), upper=False)
    return solved.unflatten(-1, columns.shape[-extra - 1 :]).movedim(back, front)


def log_volume(lower: Tensor) -> Tensor:
    """The logarithm of a triangular matrix's determinant."""
    return lower.diagonal(0, -2, -1).log().sum(-1)


def identity_like(matrix: Tensor) -> Tensor:
    """As wide as the matrix."""
    return _core.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)


class Covariance(Family):
    """A distribution that is given a covariance, its inverse or its Cholesky factor, and works out the others."""

    arg_constraints: dict[str, constraints.Constraint] = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    has_rsample = True
    _factor: Tensor  # scale_tril before it is expanded: a matrix that the batch shares is worked on only once
    _shared = ("_factor",)

    def _choose(self, *matrices: Tensor | None) -> tuple[str, Tensor]:
        names = Covariance.arg_constraints
        given = [(name, matrix) for name, matrix in zip(names, matrices, strict=True) if matrix is not None]
        if len(given) != 1:
            raise ValueError(f"{type(self).__name__} takes exactly one of {', '.join(names)}")
        name, matrix = given[0]
        if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2]:
            raise ValueError(f"{name} must hold square matrices, but has the shape {tuple(matrix.shape)}")
        return name, matrix

    def _factorize(self, name: str, matrix: Tensor) -> None:
        if name == "precision_matrix":  # with rows and columns reversed, it yields the inverse of the factor
            inverse = linalg.cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT
            self._factor = solve_lower(inverse, identity_like(matrix))
        else:
            self._factor = matrix if name == "scale_tril" else linalg.cholesky(matrix)

    def _for_each(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self.batch_shape, -1, -1)

    @property
    def _unbroadcasted_scale_tril(self) -> Tensor:
        """The name under which subclasses in other libraries read and replace the factor."""
        return self._factor

    @_unbroadcasted_scale_tril.setter
    def _unbroadcasted_scale_tril(self, factor: Tensor) -> None:
        self._factor = factor

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return self._for_each(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        return self._for_each(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = solve_lower(self._unbroadcasted_scale_tril, identity_like(self._unbroadcasted_scale_tril))
        return self._for_each(inverse.mT @ inverse)
