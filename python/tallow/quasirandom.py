"""Points that fill a cube more evenly than random ones. They need SciPy, which has the published direction numbers."""

from __future__ import annotations

import importlib
import warnings
from typing import Self

from tallow import _core
from tallow._C import Tensor

__all__ = ["SobolEngine"]


class SobolEngine:
    """Draws the Sobol sequence. If it is scrambled, `seed` chooses how, or else the default generator does."""

    MAXBIT, MAXDIM = 30, 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(f"SobolEngine: the dimension must be from 1 to {self.MAXDIM}, not {dimension}")
        try:
            qmc = importlib.import_module("scipy.stats.qmc")
        except ModuleNotFoundError:
            raise ModuleNotFoundError("SobolEngine needs SciPy: pip install scipy", name="scipy") from None
        self.dimension, self.scramble, self.seed = dimension, scramble, seed
        chosen = int(_core.randint(2**62, (), device="cpu")) if scramble and seed is None else seed or 0
        self._points = qmc.Sobol(dimension, scramble=scramble, bits=self.MAXBIT, seed=chosen % 2**64)

    @property
    def num_generated(self) -> int:
        """How many points have been drawn or skipped."""
        return int(self._points.num_generated)

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: _core.dtype | None = None) -> Tensor:
        """The next `n` points, as rows."""
        with warnings.catch_warnings(action="ignore"):  # SciPy wants a power of two
            points = _core.tensor(self._points.random(n), dtype=dtype or _core.get_default_dtype())
        return points if out is None else out.resize_(points.shape).copy_(points)

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: _core.dtype | None = None) -> Tensor:
        """The next 2**m points. The sequence is balanced only if all that were drawn are a power of two, too."""
        if (total := self.num_generated + 2**m).bit_count() != 1:
            raise ValueError(f"SobolEngine: {total} points in all are not a power of 2; use draw()")
        return self.draw(2**m, out, dtype)

    def reset(self) -> Self:
        """Goes back to the first point."""
        self._points.reset()
        return self

    def fast_forward(self, n: int) -> Self:
        """Skips `n` points."""
        if n:
            self._points.fast_forward(n)
        return self
