"""Choosing an attention kernel. All give the same values, so the choice is a hint that Tallow does not need."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence

from tallow.nn.modules.utils import _expand

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.IntEnum):
    """The kernels that a program may ask for."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False) -> Iterator[None]:
    """A block in which these kernels are preferred. Tallow picks its own."""
    if not all(isinstance(backend, SDPBackend) for backend in _expand(backends, 1)):
        raise AssertionError(f"sdpa_kernel takes an SDPBackend or a list of them, got {backends!r}")
    yield
