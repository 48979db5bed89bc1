"""What several distributions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow._types import Size
from tallow.distributions import constraints
from tallow.distributions.distribution import Distribution
from tallow.distributions.utils import broadcast_all, lazy_property, logits_to_probs, probs_to_logits


class Family(Distribution):
    """A distribution whose tensors and inner distributions all begin with its batch dimensions."""

    _shared: tuple[str, ...] = ()  # but for these, which broadcast as they are

    def _take(self, validate_args: bool | None, **params: Tensor | float) -> None:
        """Sets up a distribution of single numbers, whose batch is the broadcast of its parameters."""
        tensors = broadcast_all(*params.values())
        vars(self).update(zip(params, tensors, strict=True))
        Distribution.__init__(self, tensors[0].shape, validate_args=validate_args)

    def _expanded(self, name: str, value: Any, batch_shape: Size) -> Any:
        if not isinstance(value, (Tensor, Distribution)) or name.startswith("_unbroadcasted"):
            return value
        shape, dims = value.shape if isinstance(value, Tensor) else value.batch_shape, len(self.batch_shape)
        return value.expand((*batch_shape, *shape[dims:])) if shape[:dims] == self.batch_shape else value

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Any:
        new, shape = self._get_checked_instance(type(self), _instance), Size(batch_shape)
        for name, value in vars(self).items():
            if name not in vars(new):  # a subclass may have filled in its own
                vars(new)[name] = value if name in self._shared else self._expanded(name, value, shape)
        new._batch_shape = shape
        return new

    def _noise(self, like: Tensor, sample_shape: Sequence[int]) -> Tensor:
        """A tensor to draw samples into."""
        return like.new_empty(self._extended_shape(sample_shape))

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        values = values.view(-1, *(1 for _ in self.batch_shape), *self.event_shape)
        return values.expand(self._extended_shape(values.shape[:1])) if expand else values


class LocationScale(Family):
    """loc + scale * z, where a subclass gives the standard distribution of z."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc: Tensor
    scale: Tensor
    _standard_mean: float = 0
    _standard_variance: float
    _standard_entropy: float

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self._take(validate_args, loc=loc, scale=scale)

    def _standard_fill(self, noise: Tensor) -> Tensor:
        raise NotImplementedError

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def _standard_cdf(self, z: Tensor) -> Tensor:
        raise self._missing("cdf()")

    def _standard_icdf(self, p: Tensor) -> Tensor:
        raise self._missing("icdf()")

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * self._standard_mean if self._standard_mean else self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * self._standard_variance

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * self._standard_fill(self._noise(self.loc, sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standard_log_prob((self._checked(value) - self.loc) / self.scale) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standard_cdf((self._checked(value) - self.loc) / self.scale)

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._standard_icdf(value)

    def entropy(self) -> Tensor:
        return self.scale.log() + self._standard_entropy


class Odds(Family):
    """A distribution that is given either probs or logits, and works out the other when asked."""

    arg_constraints: dict[str, constraints.Constraint] = {
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    _is_binary = True

    def _choose(self, probs: Any, logits: Any) -> dict[str, Any]:
        if (probs is None) == (logits is None):
            raise ValueError(f"{type(self).__name__} takes either probs or logits, and not both")
        self._given = "logits" if probs is None else "probs"
        return {self._given: logits if probs is None else probs}

    @property
    def _param(self) -> Tensor:
        return self.probs if self._given == "probs" else self.logits

    @lazy_property
    def probs(self) -> Tensor:
        """The probabilities."""
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a success, or the log-probability of each category."""
        return probs_to_logits(self.probs, self._is_binary)

    @property
    def param_shape(self) -> Size:
        """The shape of probs and logits."""
        return self._param.shape
