from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.functional import broadcast_tensors


class _Categories(Odds):
    """A distribution with a probability for each category along the last dimension of its parameter."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    _is_binary = False

    def __init__(
        self, probs: Tensor | None, logits: Tensor | None, validate_args: bool | None, is_vector: bool
    ) -> None:
        (weights,) = self._choose(probs, logits).values()
        if weights.ndim == 0:
            raise ValueError(f"{type(self).__name__}'s {self._given} need at least one dimension")
        if probs is None:
            self.logits = weights - weights.logsumexp(-1, keepdim=True)
        else:
            self.probs = weights / weights.sum(-1, keepdim=True)
        self._num_events: int = weights.shape[-1]
        super().__init__(weights.shape[:-1], weights.shape[-1:] if is_vector else (), validate_args)

    @property
    def _categorical(self) -> Categorical:
        """The distribution of one pick's index."""
        return Categorical(**{self._given: self._param}, validate_args=False)

    def _draw(self, sample_shape: Sequence[int]) -> Tensor:
        rows = self.probs.detach().reshape(-1, self._num_events)
        return _core.multinomial(rows, math.prod(sample_shape), True).t().reshape((*sample_shape, *self.batch_shape))

    def _log_prob_of(self, category: Tensor) -> Tensor:
        index, logits = broadcast_tensors(category.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.probs * self.logits.clamp(min=_core.finfo(self.logits.dtype).min)).sum(-1)


class Categorical(_Categories):
    """The index of one category, picked in proportion to probs or to the exponentials of logits."""

    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(probs, logits, validate_args, is_vector=False)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self.batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._draw(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value))

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(_core.arange(self._num_events, device=self._param.device), expand)
