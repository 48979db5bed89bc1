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

from tallow._alias.failures import explain_from_now_on
from tallow._alias.names import PACKAGES, native_name, rename_from_now_on

SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
_COMMANDS = os.path.join(os.path.dirname(SITE), "bin")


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
        sys.modules[module.__name__] = importlib.import_module(native_name(module.__name__))

    def get_code(self, name: str) -> CodeType | None:
        """Serves `python -m torch.x`."""
        code: CodeType | None = _native_spec(name).loader.get_code(native_name(name))  # type: ignore[union-attr]
        return code


_FINDER = _Finder()


def replace_stub(name: str) -> None:
    """Puts the native package in the place of the stub that is being imported."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        rename_from_now_on()
        explain_from_now_on()
    sys.modules[name] = importlib.import_module(native_name(name))


def export() -> None:
    """Turns the alias on for the processes that this one starts."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != SITE]
    os.environ["PYTHONPATH"] = os.pathsep.join([SITE, *others])
    # torchrun goes last. PyTorch's own is left in front, and under the alias it starts Tallow's launcher too.
    folders = [entry for entry in os.get_exec_path() if entry != _COMMANDS]
    os.environ |= {"PATH": os.pathsep.join([*folders, _COMMANDS]), "TALLOW_EXECUTABLE": sys.executable}


def install() -> None:
    """Turns the alias on for this process and those that it starts."""
    for alias, native in PACKAGES.items():
        if alias in sys.modules and sys.modules[alias] is not sys.modules.get(native):
            raise RuntimeError(f"{alias} cannot resolve to Tallow: another {alias} has been imported already")
    sys.path[:] = [SITE, *(entry for entry in sys.path if entry != SITE)]
    export()
