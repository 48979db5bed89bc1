from __future__ import annotations

from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.normal import Normal
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    StickBreakingTransform,
)


class LogisticNormal(TransformedDistribution):
    """Vectors of probabilities, broken off a stick by Gaussians; they are one longer than loc."""

    arg_constraints = Normal.arg_constraints
    support = constraints.simplex
    has_rsample = True

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, validate_args)
        self._normal: Normal = base.expand(base.batch_shape or (1,))
        super().__init__(self._normal, StickBreakingTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        """The means of the Gaussians."""
        return self._normal.loc

    @property
    def scale(self) -> Tensor:
        """Their standard deviations."""
        return self._normal.scale
