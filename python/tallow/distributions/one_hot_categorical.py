from __future__ import annotations

from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.categorical import _Categories


class OneHotCategorical(_Categories):
    """A vector with a 1 at one category, picked as Categorical picks it."""

    support = constraints.one_hot
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(probs, logits, validate_args, is_vector=True)

    def _one_hot(self, category: Tensor) -> Tensor:
        return (category.unsqueeze(-1) == _core.arange(self._num_events, device=category.device)).to(self._param.dtype)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self.probs.argmax(-1))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._one_hot(self._draw(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value).argmax(-1))

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(self._one_hot(_core.arange(self._num_events, device=self._param.device)), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """A OneHotCategorical whose samples pass their gradient on to the probabilities."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
