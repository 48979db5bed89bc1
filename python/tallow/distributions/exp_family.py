from __future__ import annotations

from typing import Any

from tallow import _C, autograd
from tallow._C import Tensor, is_grad_enabled
from tallow.autograd.grad_mode import enable_grad
from tallow.distributions.distribution import Distribution
from tallow.distributions.utils import _sum_rightmost


class ExponentialFamily(Distribution):
    """A density exp(<t(x), theta> - F(theta) + k(x)), whose entropy and divergences follow from F's gradient.

    A subclass gives theta as `_natural_params`, F as `_log_normalizer` and the mean of k as `_mean_carrier_measure`.
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._missing("_natural_params")

    def _log_normalizer(self, *natural_params: Any) -> Tensor:
        raise self._missing("_log_normalizer()")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._missing("_mean_carrier_measure")

    def _tangent(self, at: tuple[Tensor, ...]) -> Tensor:
        """The height, at other natural parameters, of the plane that touches F at this distribution's."""
        own = self._natural_params
        recorded = is_grad_enabled() and any(param.requires_grad for param in own)
        with enable_grad():
            free = [param.clone() if _C._takes_grad(param) else param.detach().requires_grad_() for param in own]
            slopes = autograd.grad(self._log_normalizer(*free).sum(), free, create_graph=recorded)
        height = self._log_normalizer(*own)
        for start, end, slope in zip(own, at, slopes, strict=True):
            height = height + _sum_rightmost((end - start) * slope, start.ndim - len(self.batch_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent(tuple(param.new_zeros(()) for param in self._natural_params)) - self._mean_carrier_measure
