from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._covariance import Covariance, log_volume
from tallow.distributions.exp_family import ExponentialFamily
from tallow.distributions.gamma import Gamma
from tallow.functional import broadcast_shapes


class Wishart(Covariance, ExponentialFamily):
    """The sum of the outer products of df Gaussian vectors that have the given covariance."""

    support = constraints.positive_definite
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = self._choose(covariance_matrix, precision_matrix, scale_tril)
        df, size = _core.as_tensor(df, dtype=matrix.dtype, device=matrix.device), matrix.shape[-1]
        if (df <= size - 1).any():
            raise ValueError(f"df must be above {size - 1} for matrices of {size} by {size}, not {df}")
        batch_shape = broadcast_shapes(df.shape, matrix.shape[:-2])
        self.df = df.expand(batch_shape)
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, matrix.shape[-2:], validate_args)
        self._factorize(name, matrix)

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:  # type: ignore[override]
        return {**Covariance.arg_constraints, "df": constraints.greater_than(self.event_shape[-1] - 1)}

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        spare = self.df - self.event_shape[-1] - 1
        return spare.masked_fill(spare <= 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        own = self.covariance_matrix.diagonal(0, -2, -1)
        return self.df[..., None, None] * (self.covariance_matrix.square() + own.unsqueeze(-1) * own.unsqueeze(-2))

    def _half_dfs(self) -> Tensor:
        """Halves of the degrees of freedom along the diagonal of Bartlett's factor."""
        return (self.df.unsqueeze(-1) - _core.arange(self.event_shape[-1], device=self.df.device)) / 2

    def _bartlett_sampling(self, sample_shape: Sequence[int]) -> Tensor:
        diagonal = Gamma(self._half_dfs(), 0.5, validate_args=False).rsample(sample_shape).sqrt()
        diagonal = diagonal.clamp(min=_core.finfo(diagonal.dtype).eps)
        root = self._factor @ (self._noise(diagonal, sample_shape).normal_().tril(-1) + diagonal.diag_embed())
        return root @ root.mT

    def rsample(self, sample_shape: Sequence[int] = (), max_try_correction: int | None = None) -> Tensor:
        """A sample that rounds to a singular matrix is drawn again, up to max_try_correction (10) times."""
        value = self._bartlett_sampling(sample_shape)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            if (regular := self.support.check(value)).all():
                break
            value = _core.where(regular[..., None, None], value, self._bartlett_sampling(sample_shape))
        return value

    def _log_total(self) -> Tensor:
        size = self.event_shape[-1]
        return self.df * (size * math.log(2) / 2 + log_volume(self._factor)) + (self.df / 2).mvlgamma(size)

    def log_prob(self, value: Tensor) -> Tensor:
        power = (self.df - self.event_shape[-1] - 1) / 2
        trace = (self.precision_matrix * self._checked(value)).sum((-2, -1))
        return power * _core.logdet(value) - trace / 2 - self._log_total()

    def entropy(self) -> Tensor:
        size = self.event_shape[-1]
        mean_log_det = self._half_dfs().digamma().sum(-1) + size * math.log(2) + 2 * log_volume(self._factor)
        return self._log_total() - (self.df - size - 1) / 2 * mean_log_det + self.df * size / 2

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.precision_matrix / -2, (self.df - self.event_shape[-1] - 1) / 2)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (matrix, power), size = natural_params, self.event_shape[-1]
        half_df = power + (size + 1) / 2
        return half_df.mvlgamma(size) - half_df * _core.logdet(-matrix)
