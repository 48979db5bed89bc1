from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions._families import LocationScale
from tallow.distributions.utils import euler_constant


class Gumbel(LocationScale):
    """The limit of the largest of many light-tailed samples."""

    _standard_mean = euler_constant
    _standard_variance = math.pi**2 / 6
    _standard_entropy = 1 + euler_constant

    def _standard_fill(self, noise: Tensor) -> Tensor:
        limits = _core.finfo(noise.dtype)
        return self._standard_icdf(noise.uniform_() * (1 - limits.eps) + limits.tiny)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return -(-p.log()).log()
