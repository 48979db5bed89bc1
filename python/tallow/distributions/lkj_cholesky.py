from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Family
from tallow.distributions.gamma import Gamma
from tallow.distributions.utils import broadcast_all


class LKJCholesky(Family):
    """Cholesky factors of correlation matrices, whose density is in proportion to det ** (concentration - 1)."""

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None) -> None:
        if dim < 2:
            raise ValueError(f"dim must be 2 or more, not {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _rows(self) -> tuple[Tensor, Tensor]:
        """The rows are independent. For each after the first, its diagonal's square is Beta(these two)."""
        concentration = self.concentration * 1.0
        half_row = _core.arange(1, self.dim, dtype=concentration.dtype, device=concentration.device) / 2
        return concentration.unsqueeze(-1) + ((self.dim - 1) / 2 - half_row), half_row

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Bartlett's factor of a Wishart sample, with its rows scaled to a length of 1."""
        diagonal = Gamma(self._rows()[0], 0.5, validate_args=False).sample(sample_shape).sqrt()
        diagonal = _core.cat([_core.ones_like(diagonal[..., :1]), diagonal], -1)
        factor = self._noise(diagonal, sample_shape).normal_().tril(-1) + diagonal.diag_embed()
        return factor / factor.square().sum(-1, keepdim=True).sqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        shape, half_row = self._rows()
        volume = half_row * math.log(math.pi) + shape.lgamma() - (shape + half_row).lgamma()
        return (2 * (shape - 1) * self._checked(value).diagonal(0, -2, -1)[..., 1:].log() - volume).sum(-1)
