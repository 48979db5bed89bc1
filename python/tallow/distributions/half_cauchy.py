from __future__ import annotations

import math

from tallow import _core
from tallow._C import Tensor
from tallow.distributions._folded import Folded
from tallow.distributions.cauchy import Cauchy
from tallow.distributions.transforms import (
    AbsTransform,
)


class HalfCauchy(Folded):
    """The size of a Cauchy sample that is centred on 0."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Cauchy(0, scale, validate_args=False), AbsTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return _core.full_like(self.scale, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.mean
