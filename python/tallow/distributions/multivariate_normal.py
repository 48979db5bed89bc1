from __future__ import annotations

import math
from collections.abc import Sequence

from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._covariance import Covariance, log_volume, solve_lower
from tallow.functional import broadcast_shapes


class MultivariateNormal(Covariance):
    """Gaussian vectors, from their covariance, its inverse or its Cholesky factor."""

    arg_constraints = {"loc": constraints.real_vector, **Covariance.arg_constraints}
    support = constraints.real_vector

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = self._choose(covariance_matrix, precision_matrix, scale_tril)
        if loc.shape[-1:] not in (matrix.shape[-1:], (1,)):
            raise ValueError(f"a {name} of shape {tuple(matrix.shape)} does not fit a loc of shape {tuple(loc.shape)}")
        batch_shape = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch_shape, matrix.shape[-1])
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, matrix.shape[-1:], validate_args)
        self._factorize(name, matrix)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self._noise(self.loc, sample_shape).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        distance = _batch_mahalanobis(factor, self._checked(value) - self.loc)
        return (distance + self.event_shape[0] * math.log(math.tau)) / -2 - log_volume(factor)

    def entropy(self) -> Tensor:
        constant = self.event_shape[0] * math.log(math.tau * math.e) / 2
        return (log_volume(self._unbroadcasted_scale_tril) + constant).expand(self.batch_shape)


def _batch_mahalanobis(lower: Tensor, offset: Tensor) -> Tensor:
    """The squared length of lower^-1 @ offset."""
    return solve_lower(lower, offset.unsqueeze(-1)).square().sum((-2, -1))
