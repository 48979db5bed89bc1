from __future__ import annotations

from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions.gamma import Gamma


class Chi2(Gamma):
    """The sum of df squared standard Gaussians."""

    arg_constraints = {"df": constraints.positive}

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        """The degrees of freedom."""
        return 2 * self.concentration
