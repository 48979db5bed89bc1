"""The CPU under the names that `cuda` has, for code that takes either."""

from __future__ import annotations

from tallow import _C


def is_available() -> bool:
    """Always True."""
    return True


def device_count() -> int:
    """Always 1."""
    return 1


def current_device() -> str:
    """Always 'cpu'."""
    return "cpu"


def set_device(device: object) -> None:
    """Does nothing: there is only one."""


def synchronize(device: object = None) -> None:
    """Runs the work that is pending on the CPU."""
    _C._synchronize("cpu")
