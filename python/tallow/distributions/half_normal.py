from __future__ import annotations

import math

from tallow._C import Tensor
from tallow.distributions._folded import Folded
from tallow.distributions.normal import Normal
from tallow.distributions.transforms import (
    AbsTransform,
)


class HalfNormal(Folded):
    """The size of a Gaussian that is centred on 0."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, validate_args=False), AbsTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (1 - 2 / math.pi)
