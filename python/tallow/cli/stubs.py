"""The stubs through which pyright and mypy, which follow no import hook, see that `torch.x` is `tallow.x`.

Each only imports, by name, what its module offers when it runs. The types themselves stay in Tallow's source.
"""

from __future__ import annotations

import importlib
import keyword
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from tallow import __config__, _compat, _core, _unbuilt
from tallow._alias.names import native_name, torch_name

_OWN = ("tallow.cli", "tallow._alias", "tallow._compat", "tallow._core", "tallow.share", "tallow.__main__")


def _module_names() -> list[str]:
    root = Path(__config__._package_folder())
    files = (file.relative_to(root).with_suffix("").parts for file in root.rglob("*.py"))
    names = {".".join(["tallow", *parts]).removesuffix(".__init__") for parts in files}
    names |= {f"tallow.{path}".rstrip(".") for path in [*_compat._KNOWN, "_C"]}
    return sorted(name for name in names if not name.startswith(_OWN))


def _load(name: str) -> ModuleType | None:
    """A private module of which Tallow made no use is not worth loading, and another may need an absent package."""
    try:
        return sys.modules.get(name) if "._" in name else importlib.import_module(name)
    except ImportError:
        return None


def _import(native: str, name: str) -> str:
    """It is taken from where it is defined, since a checker cannot see what a module is only lent as it runs."""
    try:
        value = getattr(sys.modules[native], name, None)
    except ImportError:
        value = None
    if type(value) is type(_core.FloatTensor):  # these are made in a loop, and people write them in annotations
        return f"{name} = _Tensor"
    home = native_name(str(getattr(value, "__module__", "")))
    is_there = home.startswith("tallow.") and getattr(sys.modules.get(home), "__dict__", {}).get(name) is value
    return f"from {home if is_there else native} import {name} as {name}"


def _lines(native: str, children: list[str]) -> Iterator[str]:
    yield from ("from typing import Any as _Any", "from tallow._C import Tensor as _Tensor")
    yield from (f"from . import {child} as {child}" for child in children)
    path, module = native.partition(".")[2], _load(native)
    if module is None:
        yield f"from {native} import *"
        return
    offered = {*dir(module), *vars(module).get("__annotations__", ()), *_compat._extras(path)}
    switches = set(dir(type(module))) - set(dir(ModuleType))
    untyped = {*switches, *_unbuilt.NAMES.get(path, "").split()}
    for name in sorted((offered | untyped) - {*children}):
        if name.isidentifier() and not keyword.iskeyword(name) and (name == "__version__" or name[:2] != "__"):
            yield f"{name}: _Any" if name in untyped else _import(native, name)
    if path in _compat._FORWARDS:
        yield "def __getattr__(name: str) -> _Any: ..."


def generate() -> dict[str, str]:
    """Returns the text of each stub, by its path in a folder of PEP 561 stub packages."""
    aliases = {torch_name(native): native for native in _module_names()}
    stubs = {}
    with warnings.catch_warnings(action="ignore"):
        for alias, native in sorted(aliases.items(), key=lambda item: "._" in item[0]):
            children = [other.rpartition(".")[2] for other in aliases if other.rpartition(".")[0] == alias]
            package, *inner = alias.split(".")
            path = "/".join([f"{package}-stubs", *inner, *["__init__"] * bool(children or not inner)])
            suffix = ".py" if inner else ".pyi"  # pyright warns of each .pyi that has no source of the same name
            stubs[path + suffix] = "".join(f"{line}\n" for line in _lines(native, children))
    return stubs
