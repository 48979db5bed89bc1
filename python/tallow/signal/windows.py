"""Windows of M samples: symmetric ones for filters, or with sym=False periodic ones for spectra.

Each also takes `dtype`, which is float32 or float64, `layout`, `device` and `requires_grad`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tallow import _C, _core
from tallow._core import Tensor

__all__ = [
    "bartlett", "blackman", "cosine", "exponential", "gaussian", "general_cosine", "general_hamming", "hamming", "hann",
    "kaiser", "nuttall",
]  # fmt: skip


def _window(make: Callable[..., Tensor], M: int, sym: bool, *shape: Any, **options: Any) -> Tensor:
    if M < 0:
        raise ValueError(f"a window needs a non-negative length, not M={M}")
    if (dtype := options.get("dtype")) not in (None, _core.float32, _core.float64):
        raise ValueError(f"a window is float32 or float64, not {dtype}")
    return make(M, not sym, *shape, **options)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A triangle."""
    return _window(_core.bartlett_window, M, sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Blackman's sum of three cosines."""
    return _window(_core.blackman_window, M, sym, **options)


def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Half a turn of a sine."""
    return _window(_C._sine_window, M, sym, **options)


def exponential(M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """exp(-|i - center| / tau)."""
    return _window(_C._exponential_window, M, sym, center, tau, **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """A bell of `std` samples."""
    return _window(_C._gaussian_window, M, sym, std, **options)


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Any) -> Tensor:
    """a[0] - a[1] cos(angle) + a[2] cos(2 angle) - ... over one turn."""
    return _window(_C._cosine_sum_window, M, sym, list(a), **options)


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    """alpha - (1 - alpha) cos(angle) over one turn."""
    return general_cosine(M, a=(alpha, 1 - alpha), sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine that starts at 0.08."""
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine that starts at zero."""
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    """Kaiser's window, which a larger beta makes narrower."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, not {beta}")
    return _window(_core.kaiser_window, M, sym, beta, **options)


def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Nuttall's sum of four cosines, with the lowest side lobes."""
    return general_cosine(M, a=(0.3635819, 0.4891775, 0.1365995, 0.0106411), sym=sym, **options)
