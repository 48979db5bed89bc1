from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tallow._C import Tensor
from tallow._types import Size
from tallow.autograd.grad_mode import no_grad
from tallow.distributions import constraints


class Distribution:
    """A batch of probability distributions, whose samples have the shape sample_shape + batch_shape + event_shape."""

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__

    def __init__(
        self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in (self._declared_or_warn("arg_constraints") or {}).items():
                derived = name not in vars(self) and isinstance(getattr(type(self), name, None), cached_property)
                if not derived and not constraints.is_dependent(constraint):
                    self._require(getattr(self, name), constraint, f"parameter {name}", "to satisfy the constraint")
        super().__init__()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Says whether distributions check their parameters and the values that they score."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, not {value!r}")
        Distribution._validate_args = value

    def _missing(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def _declared(self, name: str, otherwise: Any) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            return otherwise

    def _declared_or_warn(self, name: str) -> Any:
        if (value := self._declared(name, None)) is None:
            advice = f"define `{name}`, or pass validate_args=False"
            warnings.warn(f"{type(self).__name__} cannot be validated: {advice}", stacklevel=3)
        return value

    def _require(self, value: Tensor, constraint: constraints.Constraint, what: str, relation: str) -> None:
        if not constraint.check(value).all():
            raise ValueError(
                f"Expected {what} of {type(self).__name__} {relation} {constraint}, but found invalid values:\n{value}"
            )

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"{type(self).__name__} scores tensors, not {type(value).__name__}")
        shape, events = self._extended_shape(), len(self._event_shape)
        broadcasts = all(a == b or 1 in (a, b) for a, b in zip(value.shape[::-1], shape[::-1], strict=False))
        if not broadcasts or (events and value.shape[-events:] != self._event_shape):
            raise ValueError(
                f"a value of shape {tuple(value.shape)} does not fit {type(self).__name__} with "
                f"batch_shape {tuple(self._batch_shape)} and event_shape {tuple(self._event_shape)}"
            )
        if (support := self._declared_or_warn("support")) is not None:
            self._require(value, support, "a value", "to be within the support")

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        """The blank object that a subclass's own expand() fills in."""
        return object.__new__(type(self)) if _instance is None else _instance

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw."""
        return self._event_shape

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        """The set that each parameter must lie in."""
        raise self._missing("arg_constraints")

    @property
    def support(self) -> constraints.Constraint:
        """The set that samples lie in."""
        raise self._missing("support")

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._missing("mean")

    @property
    def mode(self) -> Tensor:
        """The likeliest value."""
        raise self._missing("mode")

    @property
    def variance(self) -> Tensor:
        """The expected squared distance from the mean."""
        raise self._missing("variance")

    @property
    def stddev(self) -> Tensor:
        """The square root of the variance."""
        return self.variance.sqrt()

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Any:
        """The same distribution over a larger batch, with views of the same parameters."""
        raise self._missing("expand()")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws samples that carry no gradient."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws samples that can be differentiated by the parameters."""
        raise self._missing("rsample()")

    def sample_n(self, n: int) -> Tensor:
        """The older spelling of sample((n,))."""
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or the mass at each value."""
        raise self._missing("log_prob()")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of each value or less."""
        raise self._missing("cdf()")

    def icdf(self, value: Tensor) -> Tensor:
        """The value below which each probability lies."""
        raise self._missing("icdf()")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value, along a new first dimension."""
        raise self._missing("enumerate_support()")

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._missing("entropy()")

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def __repr__(self) -> str:
        shown = {name: vars(self)[name] for name in self._declared("arg_constraints", {}) if name in vars(self)}
        parts = (f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in shown.items())
        return f"{type(self).__name__}({', '.join(parts)})"
