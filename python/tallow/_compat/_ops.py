"""The classes of what `ops` holds, and the built-in ops under ATen's names."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from tallow import _unbuilt
from tallow.library._registry import OpOverload, OpOverloadPacket
from tallow.library._schema import FunctionSchema

__all__ = ["OpOverload", "OpOverloadPacket", "OperatorBase"]

OperatorBase = OpOverload
_RENAMED = {"_to_copy": "to", "_unsafe_view": "view", "alias": "detach"}


def _function(name: str) -> Callable[..., Any]:
    """The public function that an ATen op is behind. Its family, if it has one, comes first in its name."""
    package, family = importlib.import_module("tallow"), name.partition("_")[0]
    homes = [(package, name), (package.Tensor, _RENAMED.get(name, name)), (package.nn.functional, name)]
    if family in ("fft", "linalg", "special"):
        homes.insert(0, (getattr(package, family), name.removeprefix(f"{family}_")))
    for home, spelling in homes:
        if callable(function := getattr(home, spelling, None)):
            return function  # type: ignore[no-any-return]
    _unbuilt.refuse(f"the op aten::{name}")


class _BuiltIn(OpOverload):
    def _run(self, /, *args: Any, **keywords: Any) -> Any:
        return _function(self._opname)(*args, **keywords)


class BuiltInPacket(OpOverloadPacket):
    """One of PyTorch's own ops. Libraries fill tables with these as they load, so each exists, with any overload."""

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("_"):
            raise AttributeError(name)
        schema = FunctionSchema(f"{self._qualified_op_name}.{name}() -> ()".replace(".default(", "("))
        return self._overloads.setdefault(name, _BuiltIn(schema, self))

    def _run(self, /, *args: Any, **keywords: Any) -> Any:
        return self.default._run(*args, **keywords)
