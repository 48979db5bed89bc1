"""Where this thread makes tensors when no device is named."""

from __future__ import annotations

import importlib
from _thread import _local
from types import ModuleType

from tallow import _C, _types
from tallow._types import device

__all__ = ["get_default_device", "get_device_module", "set_default_device"]

_state = _local()


def get_default_device() -> device:
    """The device on which tensors are made when none is named."""
    default = _C._default_device()
    return device("cuda", _C._current_gpu()) if default.type == "cuda" and default.index is None else default


def set_default_device(device: device | str | int | None) -> None:
    """Sets the device on which this thread makes tensors when none is named."""
    _C._set_default_device(device)


def get_device_module(device: device | str | None = None) -> ModuleType:
    """`cuda` or `cpu`, as the device is; by default `cuda` if there is a GPU."""
    kind = _types.device(device or ("cuda" if _C._count_gpus()[0] else "cpu")).type
    return importlib.import_module(f"tallow.{kind}")


def _enter(new: device) -> device:
    previous = _C._default_device()
    _C._set_default_device(new)
    _state.__dict__.setdefault("outer", []).append(previous)
    return new


def _leave(_: device, *exception: object) -> None:
    _C._set_default_device(_state.outer.pop())


device.__enter__, device.__exit__ = _enter, _leave  # type: ignore[assignment]
