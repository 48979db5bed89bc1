from __future__ import annotations

import math

from tallow._C import Tensor
from tallow.distributions._families import LocationScale
from tallow.distributions.exp_family import ExponentialFamily


class Normal(LocationScale, ExponentialFamily):
    """The Gaussian with mean loc and standard deviation scale."""

    _standard_variance = 1
    _standard_entropy = math.log(2 * math.pi * math.e) / 2
    _mean_carrier_measure = 0

    @property
    def stddev(self) -> Tensor:
        return self.scale

    def _standard_fill(self, noise: Tensor) -> Tensor:
        return noise.normal_()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return (z.square() + math.log(2 * math.pi)) * -0.5

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (z / -math.sqrt(2)).erfc() / 2

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return (2 * p - 1).erfinv() * math.sqrt(2)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.loc / self.variance, -0.5 / self.variance)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        linear, square = natural_params
        return (-math.pi / square).log() / 2 - linear.square() / (4 * square)
