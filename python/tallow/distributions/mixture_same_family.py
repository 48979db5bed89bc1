from __future__ import annotations

from collections.abc import Sequence

from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.distributions.categorical import Categorical
from tallow.distributions.distribution import Distribution


class MixtureSameFamily(Family):
    """Picks one of the components along the last batch dimension by a Categorical, and draws from it."""

    arg_constraints: dict[str, constraints.Constraint] = {}

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        if not isinstance(mixture_distribution, Categorical) or not isinstance(component_distribution, Distribution):
            raise ValueError("a mixture takes a Categorical and then a Distribution")
        weights, components = mixture_distribution.param_shape, component_distribution.batch_shape
        fits = all(a in (b, 1) for a, b in zip(weights[::-1], components[::-1], strict=False))
        if not fits or len(weights) > len(components) or weights[-1] != components[-1]:
            raise ValueError(
                f"weights of shape {tuple(weights)} do not fit components of batch shape {tuple(components)}"
            )
        self.mixture_distribution = mixture_distribution.expand(components[:-1])
        self.component_distribution = component_distribution
        super().__init__(components[:-1], component_distribution.event_shape, validate_args)

    @property
    def _axis(self) -> int:
        """The dimension of the components' samples that numbers them."""
        return -1 - len(self.event_shape)

    def _average(self, values: Tensor) -> Tensor:
        probs: Tensor = self.mixture_distribution.probs
        return (probs.view(*probs.shape, *(1 for _ in self.event_shape)) * values).sum(self._axis)

    @constraints.dependent_property
    def support(self) -> constraints.Constraint:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._average(parts.variance + (parts.mean - self.mean.unsqueeze(self._axis)).square())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        picks = self.mixture_distribution.sample(sample_shape)
        index = picks.reshape(*picks.shape, 1, *(1 for _ in self.event_shape)).expand(
            *picks.shape, 1, *self.event_shape
        )
        return self.component_distribution.sample(sample_shape).gather(self._axis, index).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(value).unsqueeze(self._axis))
        return each.add(self.mixture_distribution.logits).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(value.unsqueeze(self._axis)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n  {self.mixture_distribution},\n  {self.component_distribution})"
