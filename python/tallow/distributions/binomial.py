from __future__ import annotations

from collections.abc import Sequence

from tallow import _C, _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.bernoulli import _log_likelihood


class Binomial(Odds):
    """The number of successes in total_count trials."""

    arg_constraints = {"total_count": constraints.nonnegative_integer, **Odds.arg_constraints}
    has_enumerate_support = True
    total_count: Tensor

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        odds = self._choose(probs, logits)
        if isinstance(total_count, Tensor) and not total_count.is_floating_point():
            total_count = total_count.to(_core.as_tensor(odds[self._given]).dtype)
        self._take(validate_args, **odds, total_count=total_count)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return _core.minimum(((self.total_count + 1) * self.probs).floor(), self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return _C.binomial(self.total_count.expand(self._extended_shape(sample_shape)), self.probs.detach())

    def log_prob(self, value: Tensor) -> Tensor:
        failures = self.total_count - self._checked(value)
        orders = (self.total_count + 1).lgamma() - (value + 1).lgamma() - (failures + 1).lgamma()
        return orders + _log_likelihood(self.logits, value, failures)

    def entropy(self) -> Tensor:
        logs = self.log_prob(self.enumerate_support(expand=False))
        return -(logs.exp() * logs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        count = int(self.total_count.max())
        if int(self.total_count.min()) != count:
            raise NotImplementedError("a Binomial's support can be listed only if total_count is the same throughout")
        return self._enumerated(_core.arange(count + 1, dtype=self._param.dtype, device=self._param.device), expand)
