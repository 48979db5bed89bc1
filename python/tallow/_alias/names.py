"""The names that PyTorch gives to Tallow's modules, classes and functions. Files and the alias both use them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

PACKAGES = {"torchvision": "tallow.vision", "torchtext": "tallow.text", "torch": "tallow"}

# Private modules that are PyTorch's too, so that what they define is known by their name.
_SHARED = ("tallow.utils.data._utils.", "tallow.vision.")

# Public modules that PyTorch lacks, or keeps less in, and the package by which their contents are known.
_OWN = {
    "tallow.functional": "tallow",
    "tallow.nn.modules.linear_cross_entropy": "tallow.nn",
    "tallow.nn.utils.clip_grad": "tallow.nn.utils",
}

_renaming = False


def native_name(module: str) -> str:
    """Returns Tallow's name for one of PyTorch's modules, and any other name as it is."""
    package, dot, rest = module.partition(".")
    return PACKAGES.get(package, package) + dot + rest


def torch_name(module: str) -> str:
    """Returns PyTorch's name for one of Tallow's modules, and any other name as it is."""
    for alias, native in PACKAGES.items():
        if module == native or module.startswith(native + "."):
            return alias + module[len(native) :]
    return module


@functools.cache
def _homes(module: str) -> tuple[str | None, str | None]:
    """PyTorch's name for a module of Tallow's and, if the module is private, the public package around it."""
    native = native_name(module).replace("._compat", "").removesuffix("._top")
    if native.partition(".")[0] != "tallow":
        return None, None
    package, private, _ = native.partition("._")
    return torch_name(native), package if private and not native.startswith(_SHARED) else _OWN.get(native)


def home(obj: object, module: object, name: str) -> str | None:
    """Returns the module in which PyTorch keeps an object of Tallow's, or None if it is not Tallow's.

    That is where it is defined, unless that module is private. Then it is the public package around it that offers it.
    """
    own, package = _homes(module) if isinstance(module, str) else (None, None)
    if package and getattr(sys.modules.get(package), "__dict__", {}).get(name) is obj:
        return torch_name(package)
    return own


def _rehouse(objects: Iterable[Any]) -> None:
    for obj in filter(callable, objects):
        module = getattr(obj, "__module__", None)
        name = getattr(obj, "__name__", None)
        if isinstance(name, str) and (public := home(obj, module, name)) and public != module:
            obj.__module__ = public
            if isinstance(obj, type):
                _rehouse_methods(obj)


def _rehouse_methods(cls: type) -> None:
    for name, entry in vars(cls).items():
        member = entry.__func__ if type(entry) in (staticmethod, classmethod) else entry
        if type(member) is FunctionType and "." in member.__qualname__ and home(member, member.__module__, name):
            member.__module__, member.__qualname__ = cls.__module__, f"{cls.__qualname__}.{name}"


def rename(native: str) -> None:
    """Under the alias, has a module and all that it holds go by PyTorch's names, which pickle reads."""
    if not _renaming:
        return
    module = sys.modules[torch_name(native)] = sys.modules[native]
    members = vars(module)
    members["__name__"] = torch_name(members["__name__"])
    _rehouse(values := list(members.values()))
    for table in values:  # of classes that were made in a loop
        if type(table) is dict and table is not members.get("__builtins__"):
            _rehouse(table.values())


def rename_from_now_on() -> None:
    """Renames the modules that are loaded. Each later one is renamed as it loads."""
    global _renaming
    _renaming = True
    for native in list(sys.modules):
        if torch_name(native) != native:
            rename(native)
