"""Names that exist only because libraries reach for them, apart from Tallow's own design.

This folder mirrors the package: what `cuda/__init__.py` here holds is found in `tallow.cuda`, if that lacks it, and
`backends/mps.py` is all there is of `tallow.backends.mps`. `_top.py` is for the package itself. The finder below adds
those names, and the ones in `_unbuilt`, to each module as it loads, and makes the modules that have nothing else.
"""

from __future__ import annotations

import copyreg
import functools
import importlib
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from tallow import _core, _unbuilt
from tallow._alias import names

_OTHER_LIBRARIES = ("cusparselt", "kleidiai", "miopen", "mkl", "nnpack", "openmp", "opt_einsum", "xnnpack")

# Modules that are only another path, in PyTorch or in old pickles, to what Tallow keeps elsewhere.
_FORWARDS = {
    "_C._distributed_c10d": "distributed",
    "_C._fft": "fft",
    "_C._linalg": "linalg",
    "_C._nn": "nn.functional",
    "_C._profiler": "profiler",
    "_C._sparse": "sparse",
    "_C._special": "special",
    "_VF": "",
    "_library": "library",
    "_library.custom_ops": "library",
    "_library.infer_schema": "library",
    "_lobpcg": "",
    "_lowrank": "",
    "accelerator.memory": "accelerator",
    "autograd.profiler_util": "autograd.profiler",
    "cuda.memory": "cuda",
    "cuda.random": "cuda",
    "distributed._tensor": "distributed.tensor",
    "distributed._tensor.placement_types": "distributed.tensor",
    "distributed.constants": "distributed",
    "distributed.distributed_c10d": "distributed",
    "distributed.tensor.placement_types": "distributed.tensor",
    "functional": "",
    "jit._script": "jit",
    "jit._trace": "jit",
    "nn.modules.linear_cross_entropy_options": "nn",
    "nn.modules.loss": "nn",
    "profiler.profiler": "profiler",
    "signal.windows.windows": "signal.windows",
    "testing._comparison": "testing",
    "testing._creation": "testing",
    "utils.data.datapipes.datapipe": "utils.data",
    **dict.fromkeys(["mps", "mtia", "xpu"], "_compat._absent_device"),
    **{f"backends.{name}": "_compat.backends._absent_library" for name in _OTHER_LIBRARIES},
} | {
    f"_{name}": f"_core.{name}"
    for name in "creation defaults exchange foreach info legacy printing settings shared_memory".split()  # noqa: SIM905
}


def _mirrored(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield (prefix + entry.name.removesuffix(".py")).removesuffix(".__init__"), entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _mirrored(entry.path, f"{prefix}{entry.name}.")


_MIRRORED = {path.removesuffix("_top"): file for path, file in _mirrored(__path__[0]) if path != "__init__"}
_LISTED = {*_MIRRORED, *_FORWARDS, *_unbuilt.MODULES.split(), *_unbuilt.NAMES} - {"Tensor"}
_PACKAGES = {path[:at] for path in _LISTED for at, letter in enumerate(path) if letter == "."}
_KNOWN = _LISTED | _PACKAGES


def _native(path: str) -> str:
    return f"tallow.{path}".rstrip(".")


@functools.cache
def _extras(path: str) -> dict[str, Any]:
    """What this folder adds to a module. The modules that its files import are their own affair, unless exported."""
    if path not in _MIRRORED or vars(sys.modules[_native(path)]).get("__file__") == _MIRRORED[path]:
        return {}
    members = vars(importlib.import_module(f"tallow._compat.{path or '_top'}"))
    exported = members.get("__all__", ())
    return {name: value for name, value in members.items() if name in exported or not isinstance(value, ModuleType)}


def _neighbours(path: str) -> list[str]:
    """Programs import from a module what PyTorch's happens to import itself. That comes from one of these, mostly."""
    packages = [_native(path[:at]) for at in range(len(path), 0, -1) if path[at:].startswith(".")]
    return [*packages, "tallow.nn.modules.utils", "tallow", "typing"] if packages else []


def _find(path: str, name: str) -> Any:
    if name.endswith("__") and name not in ("__config__", "__future__"):
        raise AttributeError(name)
    if name in (extras := _extras(path)):
        return vars(sys.modules[_native(path)]).setdefault(name, extras[name])
    if (child := f"{path}.{name}".lstrip(".")) in _KNOWN:
        return importlib.import_module(_native(child))
    if path in _FORWARDS:
        target = importlib.import_module(_native(_FORWARDS[path]))
        for spelling in (name, name.removeprefix(f"{_FORWARDS[path]}_")):  # as in `_C._linalg.linalg_qr`
            if hasattr(target, spelling):
                return getattr(target, spelling)
    for neighbour in _neighbours(path):
        if name in (members := getattr(sys.modules.get(neighbour), "__dict__", {})) and _unbuilt._is_unguarded_import():
            return members[name]
    return _unbuilt.lookup(_native(path), name, is_last=True)


def _complete(path: str, module: ModuleType) -> None:
    """Has a module look here for what it lacks."""
    members = vars(module)
    own = members.get("__getattr__")

    def attribute(name: str) -> Any:
        try:
            return own(name) if own else _find(path, name)
        except AttributeError:
            if not own:
                raise
        return _find(path, name)

    members["__getattr__"] = attribute
    members.setdefault("__path__", [])  # PyTorch may have a package where Tallow has one file


class _Loader:
    """Stands in for a module's own loader, if it has one, until it has run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        path = spec.name.removeprefix("tallow.")
        if self._loader:
            return self._loader.create_module(spec)  # type: ignore[no-any-return]
        return None if path in _KNOWN else _unbuilt.Unlisted(spec.name)

    def exec_module(self, module: Any) -> None:
        native = module.__spec__.name
        path = native.removeprefix("tallow.")
        if self._loader:
            module.__loader__ = module.__spec__.loader = self._loader
            self._loader.exec_module(module)
        if not path.startswith(("_core", "_compat")):
            _complete(path, sys.modules[native])
        names.rename(native)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("tallow."):
            return None
        spec = next(filter(None, (each.find_spec(name, path) for each in sys.meta_path if each is not self)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        elif file := _MIRRORED.get(name.removeprefix("tallow.")):
            spec = ModuleSpec(name, _Loader(SourceFileLoader(name, file)), origin=file, is_package=True)  # type: ignore[arg-type]
            spec.has_location = True
        elif name.removeprefix("tallow.") in _KNOWN or (not spec and _unbuilt.offer_to_import(name)):
            spec = ModuleSpec(name, _Loader(None), is_package=True)  # type: ignore[arg-type]
        return spec


def _reduce_storage(storage: Any) -> Any:
    return importlib.import_module("tallow.storage")._reduce(storage)


def install() -> None:
    """Completes the modules that are loaded, and has the others completed as they load."""
    sys.meta_path.insert(0, _Finder())
    for path in _KNOWN:
        if module := sys.modules.get(_native(path)):
            _complete(path, module)
    for kind in (_core.UntypedStorage, _core.TypedStorage, *_core.TypedStorage.__subclasses__()):
        copyreg.pickle(kind, _reduce_storage)
