"""Names that exist only because libraries reach for them, apart from Tallow's own design.

This folder mirrors the package: `backends/mps.py` here is imported as `tallow.backends.mps`. The modules that are not
built at all are made here too.
"""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tallow import _C, _unbuilt


class _Finder:
    """Asked last, for the modules that the package itself lacks."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, *inner = name.split(".")
        if package != "tallow" or not inner:
            return None
        mirrored = PathFinder.find_spec(name, [os.path.join(__path__[0], *inner[:-1])])
        if mirrored and mirrored.origin:
            return mirrored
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


sys.meta_path.append(_Finder())
vars(_C).update(__path__=[], __getattr__=functools.partial(_unbuilt.lookup, "tallow._C"))
