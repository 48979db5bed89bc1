from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow._types import Size
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.functional import broadcast_shapes, broadcast_tensors


def _solve_lower(lower: Tensor, right: Tensor) -> Tensor:
    """lower^-1 @ right, by substitution."""
    rows = []
    for i in range(lower.shape[-1]):
        rows.append(right[..., i, :] / lower[..., i, i, None])
        right = right - lower[..., :, i, None] * rows[-1].unsqueeze(-2)
    return _core.stack(broadcast_tensors(*rows), -2)


def _factor_of_diagonal(name: str, matrix: Tensor) -> Tensor:
    """The scale_tril of a diagonal covariance or precision. Its zeros carry the gradient of a true factorisation."""
    diagonal = matrix.diagonal(0, -2, -1)
    if not (diagonal > 0).all():
        raise ValueError(
            f"Expected parameter {name} of MultivariateNormal to be positive definite, but found\n{matrix}"
        )
    if (matrix != diagonal.diag_embed()).any():
        raise NotImplementedError(
            f"MultivariateNormal needs linalg.cholesky, which Tallow does not have, for a {name} "
            "that is not diagonal; give scale_tril instead"
        )
    zeros = (matrix + matrix.mT).tril(-1) / 2
    if name == "precision_matrix":
        diagonal = 1 / diagonal
        zeros = -zeros * diagonal.unsqueeze(-1) * diagonal.unsqueeze(-2)
    return diagonal.sqrt().diag_embed() + zeros / diagonal.sqrt().unsqueeze(-2)


class MultivariateNormal(Family):
    """Gaussian vectors, from a lower-triangular factor of their covariance, or a diagonal covariance or precision."""

    arg_constraints = {"loc": constraints.real_vector, "scale_tril": constraints.lower_cholesky}
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        matrices = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in matrices.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(f"MultivariateNormal takes exactly one of {', '.join(matrices)}")
        name, matrix = given[0]
        if loc.ndim < 1 or matrix.shape[-2:] != (loc.shape[-1], loc.shape[-1]):
            raise ValueError(f"a {name} of shape {tuple(matrix.shape)} does not fit a loc of shape {tuple(loc.shape)}")
        # Kept apart from scale_tril, so that a matrix that the whole batch shares is not worked on once for each.
        self._factor = matrix if name == "scale_tril" else _factor_of_diagonal(name, matrix)
        batch_shape = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc, self.scale_tril = loc.expand(*batch_shape, -1), self._factor.expand(*batch_shape, -1, -1)
        super().__init__(batch_shape, loc.shape[-1:], validate_args)

    def _expanded(self, name: str, value: Any, batch_shape: Size) -> Any:
        return value if name == "_factor" else super()._expanded(name, value, batch_shape)

    @property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        return (self._factor @ self._factor.mT).expand(self.scale_tril.shape)

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = _solve_lower(self._factor, self._factor.new_ones(self.event_shape).diag_embed())
        return (inverse.mT @ inverse).expand(self.scale_tril.shape)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1).expand(self.loc.shape)

    def _log_volume(self) -> Tensor:
        return self._factor.diagonal(0, -2, -1).log().sum(-1)

    def _squared_distance(self, value: Tensor) -> Tensor:
        return _solve_lower(self._factor, (value - self.loc).unsqueeze(-1)).square().sum((-2, -1))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + (self._factor @ self._noise(self.loc, sample_shape).normal_().unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        constant = self.event_shape[0] * math.log(2 * math.pi)
        return (self._squared_distance(self._checked(value)) + constant) / -2 - self._log_volume()

    def entropy(self) -> Tensor:
        return (self._log_volume() + self.event_shape[0] * math.log(2 * math.pi * math.e) / 2).expand(self.batch_shape)
