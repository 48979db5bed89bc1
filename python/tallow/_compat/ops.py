"""The ops that libraries register, by namespace."""

from __future__ import annotations

import ctypes
import os
from typing import Any

from tallow import _foreign
from tallow._compat._ops import BuiltInPacket
from tallow.library._registry import adopt_extensions, packets

_BUILT_IN = (
    "aten",
    "prim",
    "prims",
    "c10d",
    "c10d_functional",
    "_c10d_functional",
    "quantized",
    "quantized_decomposed",
)
_OPERATORS = {f"__{form}{name}__" for name in ("and", "or", "xor", "lshift", "rshift") for form in ("", "i")}


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        whole = f"{self._name}::{name}"
        adopt_extensions()
        if whole in packets and packets[whole]._lasts:
            vars(self)[name] = packets[whole]
        if found := packets.get(whole) or _foreign.op(self._name, name):
            return found
        if self._name in _BUILT_IN and not (name.startswith("__") and name not in _OPERATORS):
            return vars(self).setdefault(name, BuiltInPacket(whole))
        raise AttributeError(f"nobody has registered the op {whole}")

    def __dir__(self) -> list[str]:
        adopt_extensions()
        return [name.partition("::")[2] for name in packets if name.startswith(f"{self._name}::")]


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a shared library, unless it needs libtorch: then its ops refuse when they are used."""
    if not _foreign.skip(path):
        ctypes.CDLL(os.path.realpath(path) if os.path.exists(path) else os.fspath(path))
        adopt_extensions()


def __getattr__(name: str) -> _Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, _Namespace(name))  # type: ignore[no-any-return]
