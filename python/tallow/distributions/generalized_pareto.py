from __future__ import annotations

import math
from collections.abc import Callable

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import LocationScale
from tallow.distributions.utils import _weighted


class GeneralizedPareto(LocationScale):
    """The excess over a high threshold, loc: Exponential at a concentration of 0, heavier above and bounded below."""

    arg_constraints = {**LocationScale.arg_constraints, "concentration": constraints.real}
    concentration: Tensor

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self._take(validate_args, loc=loc, scale=scale, concentration=concentration)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.interval(self.loc, self.loc + self.scale / self.concentration.clamp(max=0).abs())

    def _over_concentration(self, function: Callable[[Tensor], Tensor], x: Tensor, curve: float) -> Tensor:
        """function(concentration * x) / concentration, for a function that starts as t + curve * t ** 2."""
        flat, finite = self.concentration == 0, x.nan_to_num(posinf=0)
        series = x + curve * self.concentration * finite.square()
        return _core.where(flat, series, function(self.concentration * x) / self.concentration.masked_fill(flat, 1))

    def _hazard(self, z: Tensor) -> Tensor:
        return self._over_concentration(_core.log1p, z, -0.5)

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale / (1 - self.concentration).masked_fill(self.concentration >= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        return (self.mean - self.loc).square() / (1 - 2 * self.concentration).masked_fill(
            self.concentration >= 0.5, math.nan
        )

    def _standard_fill(self, noise: Tensor) -> Tensor:
        return self._standard_icdf(noise.uniform_())

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -_weighted(self.concentration + 1, self._hazard(z))

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return -(-self._hazard(z)).expm1()

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return self._over_concentration(_core.expm1, -(-p).log1p(), 0.5)

    def log_survival_function(self, value: Tensor) -> Tensor:
        """log(1 - cdf(value))."""
        return -self._hazard((self._checked(value) - self.loc) / self.scale)

    def log_cdf(self, value: Tensor) -> Tensor:
        """log(cdf(value))."""
        return self.cdf(value).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
