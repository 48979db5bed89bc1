from __future__ import annotations

from collections.abc import Callable, Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.exp_family import ExponentialFamily


def _log_mass(logits: Tensor) -> Tensor:
    """The logarithm of the integral of exp(-|logits| x) from 0 to 1."""
    return (-(-logits.abs()).expm1() / logits.abs()).log()


class ContinuousBernoulli(Odds, ExponentialFamily):
    """A density on [0, 1] in proportion to exp(logits * x).

    The formulas are 0 / 0 where probs is a half, so for probs within `lims` their series are used.
    """

    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._lims = lims
        self._take(validate_args, **self._choose(probs, logits))

    def _piecewise(self, logits: Tensor, near: Callable[[Tensor], Tensor], far: Callable[[Tensor], Tensor]) -> Tensor:
        wide = logits.double()
        is_near = (wide.sigmoid() > self._lims[0]) & (wide.sigmoid() <= self._lims[1])
        return _core.where(is_near, near(wide.masked_fill(~is_near, 0)), far(wide.masked_fill(is_near, 1))).to(
            self._param.dtype
        )

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (logits,) = natural_params
        return self._piecewise(logits, lambda t: t / 2 + t**2 / 24 - t**4 / 2880, lambda t: t.relu() + _log_mass(t))

    @property
    def mean(self) -> Tensor:
        return self._piecewise(
            self.logits, lambda t: 0.5 + t / 12 - t**3 / 720, lambda t: 0.5 + 0.5 / (t / 2).tanh() - 1 / t
        )

    @property
    def variance(self) -> Tensor:
        return self._piecewise(
            self.logits, lambda t: 1 / 12 - t**2 / 240 + t**4 / 6048, lambda t: t**-2 - (2 * (t / 2).sinh()) ** -2
        )

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(self._noise(self._param, sample_shape).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        x = self._checked(value).double()
        return self._piecewise(
            self.logits,
            lambda t: t * (x - 0.5) - t**2 / 24 + t**4 / 2880,
            lambda t: t * (x - (t > 0).double()) - _log_mass(t),
        )

    def cdf(self, value: Tensor) -> Tensor:
        x = self._checked(value).double().clamp(0, 1)
        return self._piecewise(
            self.logits,
            lambda t: x + x * (x - 1) * t * (6 + (2 * x - 1) * t) / 12,
            lambda t: (t.relu() * (x - 1)).exp() * (-t.abs() * x).expm1() / (-t.abs()).expm1(),
        )

    def icdf(self, value: Tensor) -> Tensor:
        p = value.double()

        def far(t: Tensor) -> Tensor:
            rises = (t > 0).double()
            return (rises + ((p - rises).abs() * (-t.abs()).expm1()).log1p() / t).clamp(0, 1)

        return self._piecewise(self.logits, lambda t: p + p * (1 - p) * t * (3 + (1 - 2 * p) * t) / 6, far)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean
