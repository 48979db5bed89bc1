from __future__ import annotations

from tallow._C import Tensor
from tallow.distributions.normal import Normal
from tallow.distributions.transformed_distribution import TransformedDistribution
from tallow.distributions.transforms import ExpTransform


class LogNormal(TransformedDistribution):
    """The exponential of a Gaussian with mean loc and standard deviation scale."""

    arg_constraints = Normal.arg_constraints

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        logarithm = Normal(loc, scale, validate_args)
        self.loc, self.scale = logarithm.loc, logarithm.scale
        super().__init__(logarithm, ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.mean.square() * self.scale.square().expm1()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
