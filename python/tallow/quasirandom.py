"""Sequences that fill the unit cube more evenly than random numbers do."""

from __future__ import annotations

from tallow import _core
from tallow._C import Tensor
from tallow.random import Generator

__all__ = ["SobolEngine"]


def _direction_numbers(dimension: int, bits: int) -> Tensor:
    """Joe and Kuo's, which were found by a long search and cannot be computed afresh. SciPy has the table."""
    try:
        from scipy.stats import qmc
    except ImportError as error:
        raise ImportError("SobolEngine takes its direction numbers from SciPy: pip install scipy") from error
    return _core.from_numpy(qmc.Sobol(dimension, scramble=False, bits=bits)._sv.astype("int64"))


class SobolEngine:
    """Sobol's sequence of points in `dimension` dimensions; with `scramble`, a random one that is as even."""

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(f"Supported range of dimensionality for SobolEngine is [1, {self.MAXDIM}]")
        self.dimension, self.scramble, self.seed, self.num_generated = dimension, scramble, seed, 0
        self.sobolstate = _direction_numbers(dimension, self.MAXBIT)
        self.shift = self.sobolstate.new_zeros(dimension)
        if scramble:
            self._scramble(None if seed is None else Generator().manual_seed(seed))

    def _scramble(self, generator: Generator | None) -> None:
        """Flips each bit at random, and by a random choice of the bits above it."""
        places, shape = _core.arange(self.MAXBIT, device="cpu"), (self.dimension, self.MAXBIT)
        self.shift = (_core.randint(2, shape, generator=generator, device="cpu") << places).sum(-1)
        mixing = _core.randint(2, (*shape, self.MAXBIT), generator=generator, device="cpu").tril(-1)
        bits = (self.sobolstate.unsqueeze(-1) >> places.flip(0)) & 1
        self.sobolstate = (((bits + bits @ mixing.mT) & 1) << places.flip(0)).sum(-1)

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: _core.dtype | None = None) -> Tensor:
        """The next n points, as rows."""
        start, end = self.num_generated, self.num_generated + n
        if end > 2**self.MAXBIT:
            raise ValueError(f"the sequence has 2 ** {self.MAXBIT} points, and {end} were asked for")
        index = _core.arange(start, end, device="cpu").unsqueeze(-1)
        gray, points = index ^ (index >> 1), self.shift.expand(n, -1)
        for bit in range((end - 1).bit_length()):
            points = points ^ ((gray >> bit) & 1) * self.sobolstate[:, bit]
        self.num_generated = end
        result = (points.double() / 2**self.MAXBIT).to(dtype or _core.get_default_dtype())
        return result if out is None else out.resize_(result.shape).copy_(result)

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: _core.dtype | None = None) -> Tensor:
        """The next 2 ** m points, which must bring the total to a power of two, since only then are they even."""
        total = self.num_generated + 2**m
        if total & (total - 1):
            raise ValueError(f"{self.num_generated} + 2 ** {m} points is no power of 2; draw() gives any number")
        return self.draw(2**m, out, dtype)

    def reset(self) -> SobolEngine:
        """Goes back to the first point."""
        self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> SobolEngine:
        """Skips n points."""
        self.num_generated += n
        return self

    def __repr__(self) -> str:
        seed = "" if self.seed is None else f", seed={self.seed}"
        return f"{type(self).__name__}(dimension={self.dimension}{', scramble=True' * self.scramble}{seed})"
