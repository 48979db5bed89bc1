from __future__ import annotations

from collections.abc import Sequence

from tallow import _C, _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.distributions.exp_family import ExponentialFamily


class Poisson(Family, ExponentialFamily):
    """The number of events that come at a constant rate, in one unit of time."""

    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    rate: Tensor

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        self._take(validate_args, rate=rate)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return _C.poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return _core.xlogy(self._checked(value), self.rate) - self.rate - (value + 1).lgamma()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.rate.log(),)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (log_rate,) = natural_params
        return log_rate.exp()
