"""Names that exist only because libraries reach for them, apart from Tallow's own design.

This folder mirrors the package: `backends/mps.py` here is imported as `tallow.backends.mps`. The modules that are not
built at all are made here too.
"""

from __future__ import annotations

import copyreg
import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tallow import _C, _core, _unbuilt
from tallow._compat._paths import FORWARDS


class _Forwarder:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = FORWARDS[module.__name__.removeprefix("tallow.")]
        target = importlib.import_module(f"tallow.{path}".rstrip("."))

        def attribute(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(target, name if hasattr(target, name) else name.removeprefix(f"{path}_"))  # `linalg_qr`

        vars(module).update(__getattr__=attribute, __dir__=lambda: dir(target))


class _Finder:
    """Asked last, for the modules that the package itself lacks."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, *inner = name.split(".")
        if package != "tallow" or not inner:
            return None
        mirrored = PathFinder.find_spec(name, [os.path.join(__path__[0], *inner[:-1])])
        if mirrored and mirrored.origin:
            return mirrored
        if ".".join(inner) in FORWARDS:
            return ModuleSpec(name, _Forwarder())  # type: ignore[arg-type]
        if any(f"{name}.".startswith(f"tallow.{root}.") for root in _unbuilt.MODULES.split()):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from tallow.compiler import _HINTS

        inner = module.__name__.removeprefix("tallow.")

        def attribute(name: str) -> Any:
            if f"{inner}.{name}" in _HINTS:
                return __import__(f"{module.__name__}.{name}", fromlist=[""])
            return getattr(_unbuilt._missing(f"torch.{inner}"), name)

        vars(module).update(_HINTS.get(inner, {}), __getattr__=attribute)


def _in_extension(name: str) -> Any:
    if not name.startswith("__") and name in (extra := vars(importlib.import_module("tallow._compat._extension"))):
        return extra[name]
    return _unbuilt.lookup("tallow._C", name)


def _reduce_storage(storage: Any) -> Any:
    return importlib.import_module("tallow.storage")._reduce(storage)


sys.meta_path.append(_Finder())
vars(_C).update(__path__=[], __getattr__=_in_extension)
for _kind in (_core.UntypedStorage, _core.TypedStorage, *_core.TypedStorage.__subclasses__()):
    copyreg.pickle(_kind, _reduce_storage)
