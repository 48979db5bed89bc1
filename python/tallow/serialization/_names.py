"""Translates the names of classes and functions between Tallow and a checkpoint, which always has PyTorch's."""

from __future__ import annotations

import sys
from typing import Any

from tallow._alias import native_name, torch_name

# Modules whose contents Tallow keeps elsewhere.
_MOVED = {"torch._C": "tallow", "torch._C._nn": "tallow.nn.functional"}
_DROPPED = {("torch.nn.backends.thnn", "_get_thnn_function_backend")}  # an attribute of modules up to PyTorch 1.2


def _exporter(obj: Any, module: str, name: str) -> str:
    """Finds the public module that offers what a private one defines, since only that one's name is PyTorch's too."""
    private = module.find("._")
    if private < 0:
        return module
    for candidate in (module[:private], "tallow.nn.functional"):
        if getattr(sys.modules.get(candidate), name, None) is obj:
            return candidate
    return module


def saved_module(obj: Any, module: str, name: str) -> str | None:
    """Returns the module under which a checkpoint names one of Tallow's objects, or None if it is not Tallow's."""
    if torch_name(module) == module:
        return None
    return torch_name(_exporter(obj, module, name))


def _nothing() -> None:
    return None


def resolve(module: str, name: str, find: Any) -> Any:
    """Returns what a checkpoint means by a name, given an unpickler's ordinary `find_class`."""
    if (module, name) in _DROPPED:
        return _nothing
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):  # whose attributes are the ops
        return sys.modules["tallow"]
    return find(_MOVED.get(module) or native_name(module), name)
