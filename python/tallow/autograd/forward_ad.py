"""Forward-mode differentiation: inside a level, a tensor may carry a tangent, which ops pass on to their results."""

from __future__ import annotations

import threading
from typing import NamedTuple

from tallow import _C
from tallow._C import Tensor
from tallow.autograd.grad_mode import Mode

__all__ = ["UnpackedDualTensor", "dual_level", "enter_dual_level", "exit_dual_level", "make_dual", "unpack_dual"]


class _Innermost(threading.local):
    level = -1


_innermost = _Innermost()


class UnpackedDualTensor(NamedTuple):
    """A tensor's value, and its tangent if it has one."""

    primal: Tensor
    tangent: Tensor | None


def enter_dual_level() -> int:
    """Opens a level for this thread, and returns its number."""
    _innermost.level = _C._forward_begin()
    return _innermost.level


def exit_dual_level(*, level: int | None = None) -> None:
    """Closes the innermost level, and drops all its tangents."""
    if level is not None and level != _innermost.level:
        raise RuntimeError(f"level {level} of forward mode is not the last one that was created")
    _C._forward_end()
    _innermost.level -= 1


class dual_level(Mode):
    """A level that lasts for a block or a call."""

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: object) -> None:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A tensor with the memory and the history of `tensor`, and with that tangent."""
    if _innermost.level < 0:
        raise RuntimeError("make_dual() was called while no level exists; open one with dual_level()")
    return _C._make_dual(tensor, tangent, _innermost.level if level is None else level)


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """Takes a tensor and its tangent apart."""
    if _innermost.level < 0:
        return UnpackedDualTensor(tensor, None)
    return UnpackedDualTensor(*_C._unpack_dual(tensor, _innermost.level if level is None else level))


def __getattr__(name: str) -> int:
    if name != "_current_level":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _innermost.level
