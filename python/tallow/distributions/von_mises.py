from __future__ import annotations

import math
from collections.abc import Sequence

from tallow import _core, special
from tallow._C import Tensor
from tallow.distributions import constraints
from tallow.distributions._families import Family


class VonMises(Family):
    """Angles about loc, with a density in proportion to exp(concentration * cos(x - loc))."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    loc: Tensor
    concentration: Tensor

    def __init__(self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None) -> None:
        self._take(validate_args, loc=loc, concentration=concentration)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance: 1 less the mean of cos(x - loc)."""
        return 1 - special.i1e(self.concentration) / special.i0e(self.concentration)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Best and Fisher's rejection of wrapped Cauchy samples. The angles are in [-pi, pi)."""
        shape = self._extended_shape(sample_shape)
        kappa = self.concentration.detach().double().expand(shape).flatten()
        angle, wanted = _core.zeros_like(kappa), _core.arange(len(kappa), device=kappa.device)
        while len(wanted):
            turn, trial, side = kappa.new_empty((3, len(wanted))).uniform_()
            z, reach = (turn * math.pi).cos(), 0.5 + (kappa.square() + 0.25).sqrt()  # kappa times the proposal's r
            cosine = ((kappa + reach * z) / (reach + kappa * z)).clamp(-1, 1)
            gap = reach - kappa * cosine
            angle[wanted] = cosine.acos().copysign(side - 0.5)
            rejected = (gap / trial).log() + 1 < gap
            kappa, wanted = kappa[rejected], wanted[rejected]
        return ((angle.view(shape) + self.loc.detach() + math.pi) % math.tau - math.pi).to(self.loc.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        drop = 2 * ((self._checked(value) - self.loc) / 2).sin().square()
        return -self.concentration * drop - (math.tau * special.i0e(self.concentration)).log()
