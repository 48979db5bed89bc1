"""Translates the names of classes and functions between Tallow and a checkpoint, which always has PyTorch's."""

from __future__ import annotations

from typing import Any

from tallow._alias.names import native_name

_DROPPED = {("torch.nn.backends.thnn", "_get_thnn_function_backend")}  # an attribute of modules up to PyTorch 1.2


def _nothing() -> None:
    return None


def resolve(module: str, name: str, find: Any) -> Any:
    """Returns what a checkpoint means by a name, given an unpickler's ordinary `find_class`."""
    if (module, name) in _DROPPED:
        return _nothing
    return find(native_name(module), name)
