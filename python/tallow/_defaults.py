"""Where this thread makes tensors when no device is named."""

from __future__ import annotations

from _thread import _local

from tallow import _C
from tallow._types import device

__all__ = ["get_default_device", "set_default_device"]

_state = _local()


def get_default_device() -> device:
    """The device on which tensors are made when none is named."""
    default = _C._default_device()
    return device("cuda", _C._current_gpu()) if default.type == "cuda" and default.index is None else default


def set_default_device(device: device | str | int | None) -> None:
    """Sets the device on which this thread makes tensors when none is named."""
    _C._set_default_device(device)


def push_device(new: device) -> None:
    previous = _C._default_device()
    _C._set_default_device(new)
    _state.__dict__.setdefault("outer", []).append(previous)


def pop_device() -> None:
    _C._set_default_device(_state.outer.pop())
