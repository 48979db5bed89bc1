from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import linalg
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._covariance import identity_like, log_volume, solve_lower
from tallow.distributions._families import Family
from tallow.distributions.utils import lazy_property
from tallow.functional import broadcast_shapes


class LowRankMultivariateNormal(Family):
    """Gaussian vectors whose covariance is cov_factor @ cov_factor.T + diag(cov_diag), which is never formed."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    support = constraints.real_vector
    has_rsample = True
    _shared = ("_capacitance_tril", "_correction")

    def __init__(self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None) -> None:
        if loc.ndim < 1 or not loc.shape[-1:] == cov_factor.shape[-2:-1] == cov_diag.shape[-1:]:
            shapes = ", ".join(str(tuple(each.shape)) for each in (loc, cov_factor, cov_diag))
            raise ValueError(f"loc, cov_factor and cov_diag must end in (n), (n, rank) and (n), not {shapes}")
        try:
            batch_shape = broadcast_shapes(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1])
        except RuntimeError as error:
            raise ValueError(f"the batches of loc, cov_factor and cov_diag differ: {error}") from error
        self.loc, self.cov_diag = loc.expand(*batch_shape, -1), cov_diag.expand(*batch_shape, -1)
        self.cov_factor = cov_factor.expand(*batch_shape, -1, -1)
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        # By Woodbury's identity, the precision is diag(1 / cov_diag) - correction.T @ correction.
        scaled = cov_factor.mT / cov_diag.unsqueeze(-2)
        self._capacitance_tril = linalg.cholesky(identity_like(cov_factor) + scaled @ cov_factor)
        self._correction = solve_lower(self._capacitance_tril, scaled)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.cov_factor.square().sum(-1) + self.cov_diag

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        factor = self._unbroadcasted_cov_factor
        return (factor @ factor.mT + self._unbroadcasted_cov_diag.diag_embed()).expand(*self.batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        return (1 / self.cov_diag).diag_embed() - self._correction.mT @ self._correction

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The Cholesky factor of the covariance."""
        return linalg.cholesky(self.covariance_matrix)

    def _log_volume(self) -> Tensor:
        return log_volume(self._capacitance_tril) + self.cov_diag.log().sum(-1) / 2

    def _squared_lengths(self, rows: Tensor) -> Tensor:
        """The sum of row @ precision @ row over the rows of a matrix."""
        plain = (rows.square() / self._unbroadcasted_cov_diag.unsqueeze(-2)).sum((-2, -1))
        return plain - (rows @ self._correction.mT).square().sum((-2, -1))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shared = self.loc.new_empty((*sample_shape, *self.batch_shape, 1, self.cov_factor.shape[-1])).normal_()
        own = self._noise(self.loc, sample_shape).normal_()
        return self.loc + (shared @ self._unbroadcasted_cov_factor.mT).squeeze(-2) + own * self.cov_diag.sqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        distance = self._squared_lengths((self._checked(value) - self.loc).unsqueeze(-2))
        return (distance + self.event_shape[0] * math.log(math.tau)) / -2 - self._log_volume()

    def entropy(self) -> Tensor:
        return self._log_volume() + self.event_shape[0] * math.log(math.tau * math.e) / 2
