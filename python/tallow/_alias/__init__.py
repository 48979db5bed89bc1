"""Makes `torch`, `torchvision` and `torchtext` other names for Tallow's packages.

The folder `site` holds a stub and a dist-info for each name. With it on the path, `find_spec` and `importlib.metadata`
see an ordinary installation. Importing a stub installs the finder below, which makes `torch.x` the very same module
object as `tallow.x`.

The records end in DIST-INFO because the wheel's builder drops any folder that ends in dist-info. Readers take either.
"""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
_PACKAGES = {"torchvision": "tallow.vision", "torchtext": "tallow.text", "torch": "tallow"}


def native_name(module: str) -> str:
    """Returns Tallow's name for one of PyTorch's modules, and any other name as it is."""
    package, dot, rest = module.partition(".")
    return _PACKAGES.get(package, package) + dot + rest


def torch_name(module: str) -> str:
    """Returns PyTorch's name for one of Tallow's modules, and any other name as it is."""
    for alias, native in _PACKAGES.items():
        if module == native or module.startswith(native + "."):
            return alias + module[len(native) :]
    return module


def _bind(alias: str) -> None:
    """Enters a native module, and the submodules that it has loaded, in `sys.modules` under their aliases.

    Were the submodules left out, a later `import torch.a.b` would overwrite a function `b` that `a` exports.
    """
    native = native_name(alias)
    sys.modules[alias] = importlib.import_module(native)
    for name, module in list(sys.modules.items()):
        if name.startswith(native + "."):
            sys.modules.setdefault(torch_name(name), module)


def _native_spec(alias: str) -> ModuleSpec | None:
    from importlib.util import find_spec

    native = native_name(alias)
    if native in sys.modules:
        return getattr(sys.modules[native], "__spec__", None) or ModuleSpec(native, None)
    return find_spec(native)


class _Finder:
    """Finds and loads every aliased module. The import system returns what a loader leaves in `sys.modules`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        native = _native_spec(name) if native_name(name) != name else None
        if native is None:
            return None
        spec = ModuleSpec(name, self, origin=native.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = native.submodule_search_locations
        spec.has_location = native.has_location
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _bind(module.__name__)

    def get_code(self, name: str) -> CodeType | None:
        """Serves `python -m torch.x`."""
        code: CodeType | None = _native_spec(name).loader.get_code(native_name(name))  # type: ignore[union-attr]
        return code


_FINDER = _Finder()


def replace_stub(name: str) -> None:
    """Puts the native package in the place of the stub that is being imported."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _bind(name)


def export() -> None:
    """Turns the alias on for the processes that this one starts."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != SITE]
    os.environ["PYTHONPATH"] = os.pathsep.join([SITE, *others])


def install() -> None:
    """Turns the alias on for this process and those that it starts."""
    for alias, native in _PACKAGES.items():
        if alias in sys.modules and sys.modules[alias].__name__ != native:
            raise RuntimeError(f"{alias} cannot resolve to Tallow: another {alias} has been imported already")
    sys.path[:] = [SITE, *(entry for entry in sys.path if entry != SITE)]
    export()
