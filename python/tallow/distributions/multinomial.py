from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.binomial import Binomial
from tallow.distributions.categorical import _Categories
from tallow.distributions.utils import _weighted


class Multinomial(_Categories):
    """How often each category comes up in total_count picks."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(f"a Multinomial's total_count must be one int, not {type(total_count).__name__}")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args, is_vector=True)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> constraints.Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        picks = self._draw((self.total_count, *sample_shape)).movedim(0, -1)
        counts = picks.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add_(-1, picks, _core.ones_like(picks)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        orders = (self._checked(value).sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1)
        return orders + _weighted(value, self.logits).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(expand=False)
        mean_log_factorials = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return self.total_count * super().entropy() - math.lgamma(self.total_count + 1) + mean_log_factorials
