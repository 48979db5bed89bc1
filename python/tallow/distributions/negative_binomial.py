from __future__ import annotations

from collections.abc import Sequence

from tallow import _C, _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.bernoulli import _log_likelihood
from tallow.distributions.gamma import Gamma


class NegativeBinomial(Odds):
    """The number of successes before total_count failures."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    total_count: Tensor

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        odds = self._choose(probs, logits)
        if isinstance(total_count, Tensor) and not total_count.is_floating_point():
            total_count = total_count.to(_core.as_tensor(odds[self._given]).dtype)
        self._take(validate_args, **odds, total_count=total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    @property
    def _gamma(self) -> Gamma:
        """The distribution of a rate whose Poisson counts have this one."""
        return Gamma(self.total_count, (-self.logits).exp(), validate_args=False)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return _C.poisson(self._gamma.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        count, trials = self.total_count, self.total_count + self._checked(value)
        orders = (trials.lgamma() - count.lgamma() - (value + 1).lgamma()).masked_fill(trials == 0, 0)
        return orders + _log_likelihood(self.logits, value, count)
