"""oneDNN's switches. Programs turn it off to get plain convolutions, so that turns Winograd's method off."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from tallow import _C
from tallow._core import settings


def is_available() -> bool:
    """Always False: Tallow has its own kernels, and no tensors in oneDNN's layout."""
    return False


_FLAGS = ("enabled", "deterministic", "allow_tf32", "fp32_precision")


def set_flags(
    _enabled: bool | None = None,
    _deterministic: bool | None = None,
    _allow_tf32: bool | None = None,
    _fp32_precision: str | None = "none",
) -> tuple[Any, ...]:
    """Changes the settings that are given, and returns what all four were."""
    module = sys.modules[__name__]
    before = tuple(getattr(module, name) for name in _FLAGS)
    for name, value in zip(_FLAGS, (_enabled, _deterministic, _allow_tf32, _fp32_precision)):
        if value is not None:
            setattr(module, name, value)
    return before


@contextlib.contextmanager
def flags(
    enabled: bool = False, deterministic: bool = False, allow_tf32: bool = True, fp32_precision: str = "none"
) -> Iterator[None]:
    """The settings, for a block."""
    before = set_flags(enabled, deterministic, allow_tf32, fp32_precision)
    try:
        yield
    finally:
        set_flags(*before)


class _Settings(ModuleType):
    # These only permit shortcuts that the CPU never takes: it always gives the same bits, in full precision.
    deterministic, allow_tf32, fp32_precision = False, False, "none"

    @property
    def enabled(self) -> bool:
        """Whether 3x3 convolutions on the CPU may use Winograd's method."""
        return not _C._get_setting(settings.DIRECT_CONV)

    @enabled.setter
    def enabled(self, on: bool) -> None:
        _C._set_setting(settings.DIRECT_CONV, not on)


sys.modules[__name__].__class__ = _Settings
