from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.categorical import _Categories
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    ExpTransform,
)
from tallow.distributions.utils import clamp_probs


class ExpRelaxedCategorical(_Categories):
    """The logarithm of a RelaxedOneHotCategorical sample."""

    support = constraints.real_vector
    has_rsample = True
    _shared = ("temperature",)

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args, is_vector=True)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = -(-clamp_probs(self._noise(self._param, sample_shape).uniform_()).log()).log()
        return ((self.logits + noise) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        scores = (self.logits - self._checked(value) * self.temperature).log_softmax(-1).sum(-1)
        return scores + (self._num_events - 1) * _core.as_tensor(self.temperature).log() + math.lgamma(self._num_events)

    def entropy(self) -> Tensor:
        raise self._missing("entropy()")


class RelaxedOneHotCategorical(TransformedDistribution):
    """A one-hot sample, softened by Gumbel noise and a softmax so that it has a gradient."""

    arg_constraints = _Categories.arg_constraints
    support = constraints.simplex
    has_rsample = True
    base_dist: ExpRelaxedCategorical

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(ExpRelaxedCategorical(temperature, probs, logits, validate_args), ExpTransform(), False)
        self._validate_args = self.base_dist._validate_args

    @property
    def temperature(self) -> Tensor:
        """The lower it is, the nearer samples come to the corners."""
        return self.base_dist.temperature

    @property
    def probs(self) -> Tensor:
        """The probabilities."""
        return self.base_dist.probs

    @property
    def logits(self) -> Tensor:
        """Their logits."""
        return self.base_dist.logits
