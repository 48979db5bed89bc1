from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.distributions.distribution import Distribution
from tallow.distributions.independent import Independent
from tallow.distributions.transforms._base import ComposeTransform, Transform, _widened
from tallow.distributions.utils import _sum_rightmost


class TransformedDistribution(Family):
    """The samples of another distribution, passed through some transforms."""

    arg_constraints: dict[str, constraints.Constraint] = {}
    base_dist: Distribution

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(self.transforms, list) or not all(isinstance(part, Transform) for part in self.transforms):
            raise ValueError(f"expected a Transform or a list of them, not {transforms!r}")
        whole, base = ComposeTransform(self.transforms), base_distribution
        base_shape, base_dims = base._extended_shape(), len(base.event_shape)
        if len(base_shape) < whole.domain.event_dim:
            raise ValueError(f"the transforms need {whole.domain.event_dim} dimensions, but get {tuple(base_shape)}")
        shape = whole.forward_shape(base_shape)
        needed = tuple(whole.inverse_shape(shape))  # larger, if the transforms' own tensors broadcast
        if needed != base_shape:
            base = base.expand(needed[: len(needed) - base_dims])
        if whole.domain.event_dim > base_dims:
            base = Independent(base, whole.domain.event_dim - base_dims)
        self.base_dist, self.has_rsample = base, base.has_rsample
        super().__init__(base.batch_shape, shape[len(base.batch_shape) :], validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> constraints.Constraint:
        return (
            _widened(self.transforms[-1].codomain, len(self.event_shape)) if self.transforms else self.base_dist.support
        )

    def _forward(self, x: Tensor) -> Tensor:
        for transform in self.transforms:
            x = transform(x)
        return x

    def _flipped(self, probability: Tensor) -> Tensor:
        """Counted from the other end, where the transforms fall."""
        sign: Any = math.prod(transform.sign for transform in self.transforms)
        return probability if isinstance(sign, int) and sign == 1 else (probability - 0.5) * sign + 0.5

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        x, dims = self._checked(value), len(self.event_shape)
        stretch: Tensor | float = 0
        for transform in reversed(self.transforms):
            x, y = transform.inv(x), x
            dims -= transform.codomain.event_dim
            stretch = _sum_rightmost(transform.log_abs_det_jacobian(x, y), dims) + stretch
            dims += transform.domain.event_dim
        return self.base_dist.log_prob(x) - stretch

    def cdf(self, value: Tensor) -> Tensor:
        return self._flipped(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._flipped(value)))
