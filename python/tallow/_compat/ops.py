"""The ops that libraries register, by namespace."""

from __future__ import annotations

import ctypes
import os
from typing import Any

from tallow import _foreign


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if stand_in := _foreign.op(self._name, name):
            return stand_in
        raise AttributeError(f"Tallow does not have the op {self._name}::{name}")


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a shared library, unless it needs libtorch: then its ops refuse when they are used."""
    if not _foreign.skip(path):
        ctypes.CDLL(os.fspath(path))


def __getattr__(name: str) -> _Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, _Namespace(name))  # type: ignore[no-any-return]
