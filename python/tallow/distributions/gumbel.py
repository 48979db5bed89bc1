from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions._families import LocationScale

_EULER = 0.5772156649015329


class Gumbel(LocationScale):
    """The limit of the largest of many light-tailed samples."""

    _standard_mean = _EULER
    _standard_variance = math.pi**2 / 6
    _standard_entropy = 1 + _EULER

    def _standard_fill(self, noise: Tensor) -> Tensor:
        limits = _core.finfo(noise.dtype)
        return self._standard_icdf(noise.uniform_() * (1 - limits.eps) + limits.tiny)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _standard_icdf(self, p: Tensor) -> Tensor:
        return -(-p.log()).log()
