from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.exp_family import ExponentialFamily
from tallow.distributions.utils import _softplus, _weighted


def _log_likelihood(logits: Tensor, successes: Tensor, failures: Tensor) -> Tensor:
    return -_weighted(successes, _softplus(-logits)) - _weighted(failures, _softplus(logits))


class Bernoulli(Odds, ExponentialFamily):
    """1 with a given probability, and otherwise 0."""

    support = constraints.boolean
    has_enumerate_support = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._take(validate_args, **self._choose(probs, logits))

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return _core.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return _log_likelihood(self.logits, self._checked(value), 1 - value)

    def entropy(self) -> Tensor:
        return -_log_likelihood(self.logits, self.probs, 1 - self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(self._param.new_tensor([0, 1]), expand)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (logits,) = natural_params
        return _softplus(logits)
