from __future__ import annotations

from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    SigmoidTransform,
)
from tallow.distributions.utils import _softplus, clamp_probs


class LogitRelaxedBernoulli(Odds):
    """The logit of a RelaxedBernoulli sample: logits and logistic noise, over the temperature."""

    support = constraints.real
    has_rsample = True
    _shared = ("temperature",)

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._take(validate_args, **self._choose(probs, logits))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = clamp_probs(self._noise(self._param, sample_shape).uniform_()).logit()
        return (self.logits + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return _core.as_tensor(self.temperature).log() - _softplus(noise) - _softplus(-noise)


class RelaxedBernoulli(TransformedDistribution):
    """A Bernoulli sample, softened into (0, 1) so that it has a gradient."""

    arg_constraints = Odds.arg_constraints
    support = constraints.unit_interval
    has_rsample = True
    base_dist: LogitRelaxedBernoulli

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(LogitRelaxedBernoulli(temperature, probs, logits, validate_args), SigmoidTransform(), False)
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
