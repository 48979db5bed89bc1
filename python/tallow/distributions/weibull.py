from __future__ import annotations

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.exponential import Exponential
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import (
    AffineTransform,
    PowerTransform,
    Transform,
)
from tallow.distributions.utils import broadcast_all, euler_constant


class Weibull(TransformedDistribution):
    """A lifetime that outlasts x with the probability exp(-(x / scale) ** concentration)."""

    arg_constraints = {"scale": constraints.positive, "concentration": constraints.positive}
    support = constraints.positive

    def __init__(self, scale: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        self.concentration_reciprocal = 1 / self.concentration
        steps: list[Transform] = [PowerTransform(self.concentration_reciprocal), AffineTransform(0, self.scale)]
        super().__init__(Exponential(_core.ones_like(self.scale), validate_args), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.scale**order * (1 + order / self.concentration).lgamma().exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        return self.scale * (1 - self.concentration_reciprocal) ** self.concentration_reciprocal

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self.mean.square()

    def entropy(self) -> Tensor:
        return (self.scale / self.concentration).log() + euler_constant * (1 - self.concentration_reciprocal) + 1
