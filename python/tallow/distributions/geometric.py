from __future__ import annotations

from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Odds
from tallow.distributions.bernoulli import _log_likelihood


class Geometric(Odds):
    """The number of failures before the first success."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.nonnegative_integer

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._take(validate_args, **self._choose(probs, logits))
        if self._validate_args and probs is not None:
            self._require(self.probs, constraints.positive, "parameter probs", "to satisfy the constraint")

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return _core.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        uniform = self._noise(self.probs, sample_shape).uniform_(_core.finfo(self.probs.dtype).tiny, 1)
        return (uniform.log() / (-self.probs.detach()).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        certain = (self.probs == 1) & (self._checked(value) == 0)
        return value * (-_core.where(certain, 0, self.probs)).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return -_log_likelihood(self.logits, self.probs, 1 - self.probs) / self.probs
