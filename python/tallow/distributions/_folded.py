from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import LocationScale
from tallow.distributions.transformed_distribution import TransformedDistribution


class Folded(TransformedDistribution):
    """The size of a sample from a distribution that is symmetric about 0."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    base_dist: LocationScale

    @property
    def scale(self) -> Tensor:
        """The scale before folding."""
        return self.base_dist.scale

    @property
    def mode(self) -> Tensor:
        return _core.zeros_like(self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        value = _core.as_tensor(self._checked(value), device=self.scale.device)
        return (self.base_dist.log_prob(value) + math.log(2)).masked_fill(value < 0, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
