from __future__ import annotations

import math

from tallow._C import Tensor
from tallow.distributions._families import LocationScale


class Cauchy(LocationScale):
    """The ratio of two Gaussians, with median loc and tails too heavy for a mean."""

    _standard_mean = math.nan
    _standard_variance = math.inf
    _standard_entropy = math.log(4 * math.pi)

    def _standard_fill(self, noise: Tensor) -> Tensor:
        return self._standard_icdf(noise.double().uniform_()).to(noise.dtype)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z.square().log1p() - math.log(math.pi)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return z.atan() / math.pi + 0.5

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return ((p - 0.5) * math.pi).tan()
