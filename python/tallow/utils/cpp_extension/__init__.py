"""Builds C++ and CUDA extensions that are written for libtorch, or for <tallow/pybind11.hpp>."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import importlib.util
import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tallow._files import atomic_write
from tallow.utils.cpp_extension import _toolkit
from tallow.utils.cpp_extension._build import Unit, run, update_all
from tallow.utils.cpp_extension._flags import COMMON_NVCC_FLAGS as COMMON_NVCC_FLAGS
from tallow.utils.cpp_extension._flags import compile_command, compiler, include_paths, library_paths, without_libtorch

__all__ = ["get_default_build_root", "include_paths", "library_paths", "load", "load_inline"]

CUDA_HOME = _toolkit.CUDA_HOME
CUDNN_HOME = ROCM_HOME = HIP_HOME = ROCM_VERSION = None
IS_HIP_EXTENSION = IS_WINDOWS = IS_MACOS = False
IS_LINUX = True
_get_cuda_arch_flags = _toolkit.architecture_flags
_FilePath = str | os.PathLike[str]


def __getattr__(name: str) -> Any:
    if name not in ("BuildExtension", "CppExtension", "CUDAExtension"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}._setuptools"), name)


def get_default_build_root() -> str:
    """Returns the folder under which `load` builds, unless TORCH_EXTENSIONS_DIR names another."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tallow"
    return os.path.join(os.environ.get("TALLOW_CACHE_DIR") or cache, "extensions")


def _folder(name: str, build_directory: _FilePath | None) -> Path:
    if not name.isidentifier():
        raise ValueError(f"the name of an extension must be an identifier, not {name!r}")
    root = os.environ.get("TORCH_EXTENSIONS_DIR") or get_default_build_root()
    folder = Path(build_directory or Path(root, f"tallow-{sys.implementation.cache_tag}", name)).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _words(flags: Iterable[str] | None) -> list[str]:
    return [word for flag in flags or () for word in shlex.split(flag)]


def _get_build_directory(name: str, verbose: bool = False) -> str:
    return str(_folder(name, None))


def is_ninja_available() -> bool:
    """Returns True, since scripts ask this to learn whether they can build, and Tallow needs no ninja."""
    return True


def verify_ninja_availability() -> None:
    """Passes, for the same reason."""


def load(
    name: str,
    sources: _FilePath | Sequence[_FilePath],
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[_FilePath] | None = None,
    build_directory: _FilePath | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
) -> Any:
    """Compiles C, C++ and CUDA files that have changed, and returns the module, or else the path of what it made."""
    files = [os.path.abspath(file) for file in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    device_type = "cuda" if with_cuda or any(file.endswith(".cu") for file in files) else "cpu"
    if is_python_module and is_standalone:
        raise ValueError("is_python_module and is_standalone cannot both be true")
    folder = _folder(name, build_directory)
    common = [f"-I{os.path.abspath(path)}" for path in [*(extra_include_paths or ()), *include_paths(device_type)]]
    common += [f"-DTORCH_EXTENSION_NAME={name}", *["-DTORCH_API_INCLUDE_EXTENSION_H"] * (not is_standalone)]
    host, cuda = ["-O2", *_words(extra_cflags)], _words(extra_cuda_cflags)
    units = [
        Unit(compile_command(file, common, host, cuda), file, folder / f"{name}-{i}-{Path(file).stem}.o")
        for i, file in enumerate(files)
    ]
    link = [*compiler("CXX"), *["-shared"] * (not is_standalone), *(str(unit.made) for unit in units)]
    link += without_libtorch(_words(extra_ldflags), "-l")
    link += [flag for path in library_paths(device_type) for flag in (f"-L{path}", f"-Wl,-rpath,{path}")]
    link += ["-ltallow", *(_toolkit.link_flags() if device_type == "cuda" else []), "-o", f"{folder / name}.partial"]

    def product() -> Path:
        """Each version has a file of its own, since a process can load a path only once."""
        prints = [unit.fingerprint() for unit in units]
        version = hashlib.sha256(repr([prints, link]).encode()).hexdigest()[:16] if all(prints) else None
        return folder / f"{name}-{version}{'' if is_standalone else '.so'}"

    with open(folder / f"{name}.lock", "w") as lock:  # the system lets go of it if this process is killed
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (path := product()).stem.endswith("-None") or not path.exists():
            update_all(units, name, verbose)
            run(link, name, verbose)
            for unit in () if keep_intermediates else units:
                unit.made.unlink()
            path = Path(link[-1]).replace(product())
    if not is_python_module:
        if not is_standalone:
            ctypes.CDLL(str(path))
        return str(path)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def _written(folder: Path, lines: list[str], suffix: str) -> Path:
    text = "\n".join([*lines, ""]).encode()
    source = folder / f"inline-{hashlib.sha256(text).hexdigest()[:16]}{suffix}"
    with atomic_write(source) as file:
        file.write(text)
    return source


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    functions: str | Sequence[str] | Mapping[str, str] | None = None,
    *,
    build_directory: _FilePath | None = None,
    no_implicit_headers: bool = False,
    with_pytorch_error_handling: bool = True,
    use_pch: bool = False,
    **options: Any,
) -> Any:
    """Does what `load` does for source text, and binds `functions`, which may map names to docstrings.

    The last two options are hints about speed: exceptions are always translated, and no header is precompiled.
    """
    lines = [] if no_implicit_headers else ["#include <torch/extension.h>"]
    lines += [cpp_sources] if isinstance(cpp_sources, str) else cpp_sources
    if functions is not None:
        names = [functions] if isinstance(functions, str) else functions
        docs = names if isinstance(names, Mapping) else {function: function for function in names}
        bindings = (f'    m.def("{function}", &{function}, {_literal(doc)});' for function, doc in docs.items())
        lines += ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *bindings, "}"]
    folder = _folder(name, build_directory)
    sources = [_written(folder, lines, ".cpp")]
    if cuda_sources:
        headers = () if no_implicit_headers else ("torch/types.h", "cuda.h", "cuda_runtime.h")
        kernels = [cuda_sources] if isinstance(cuda_sources, str) else cuda_sources
        sources.append(_written(folder, [*(f"#include <{header}>" for header in headers), *kernels], ".cu"))
    return load(name, sources, build_directory=build_directory, **options)
