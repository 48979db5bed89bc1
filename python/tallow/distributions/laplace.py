from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions._families import LocationScale


class Laplace(LocationScale):
    """Two exponential tails that meet at loc."""

    _standard_variance = 2
    _standard_entropy = 1 + math.log(2)

    def _standard_fill(self, noise: Tensor) -> Tensor:
        noise.uniform_(_core.finfo(noise.dtype).eps - 1, 1)
        return -noise.sign() * (-noise.abs()).log1p()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z.abs() - math.log(2)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (1 - z.sign() * (-z.abs()).expm1()) / 2

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return (0.5 - p).sign() * (-(2 * p - 1).abs()).log1p()
