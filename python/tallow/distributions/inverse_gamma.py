from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.gamma import Gamma
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    PowerTransform,
)


class InverseGamma(TransformedDistribution):
    """The reciprocal of a Gamma sample."""

    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    has_rsample = True
    base_dist: Gamma

    def __init__(self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None) -> None:
        base = Gamma(concentration, rate, validate_args)
        super().__init__(base, PowerTransform(base.rate.new_full((), -1)), validate_args)

    @property
    def concentration(self) -> Tensor:
        """The concentration of the reciprocal."""
        return self.base_dist.concentration

    @property
    def rate(self) -> Tensor:
        """The rate of the reciprocal."""
        return self.base_dist.rate

    @property
    def mean(self) -> Tensor:
        return _core.where(self.concentration > 1, self.rate / (self.concentration - 1), math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        return _core.where(self.concentration > 2, self.mean.square() / (self.concentration - 2), math.inf)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + 2 * (self.rate.log() - self.concentration.digamma())
