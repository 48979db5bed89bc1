from __future__ import annotations

import math

from tallow import _C
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import LocationScale


class StudentT(LocationScale):
    """Student's t with df degrees of freedom."""

    arg_constraints = {"df": constraints.positive, **LocationScale.arg_constraints}
    df: Tensor

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self._take(validate_args, df=df, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / (self.df - 2).masked_fill(self.df <= 2, 1)
        return finite.masked_fill(self.df <= 2, math.inf).masked_fill(self.df <= 1, math.nan)

    def _standard_fill(self, noise: Tensor) -> Tensor:
        half = (self.df / 2).expand(noise.shape)
        return noise.normal_() * (half / _C._standard_gamma(half)).sqrt()

    def _log_normalizer(self) -> Tensor:
        return (self.df * math.pi).log() / 2 + (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return (self.df + 1) / -2 * (z.square() / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return self.scale.log() + self._log_normalizer() + power * (power.digamma() - (self.df / 2).digamma())
