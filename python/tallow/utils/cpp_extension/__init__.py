"""Builds C++ extensions against <tallow/pybind11.hpp>, which is not libtorch's C++ API."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tallow._files import atomic_write
from tallow.utils.cpp_extension._flags import CXX_FLAGS, include_paths, library_paths, no_cuda_sources

__all__ = ["get_default_build_root", "include_paths", "library_paths", "load", "load_inline"]

CUDA_HOME = ROCM_HOME = None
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


def _run(command: list[str], name: str, verbose: bool) -> None:
    if not shutil.which(command[0]):
        raise RuntimeError(f"Error building extension '{name}': there is no compiler {command[0]!r}; set CXX or CC")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    said = f"{shlex.join(command)}\n{done.stdout}{done.stderr}"
    if done.returncode:
        raise RuntimeError(f"Error building extension '{name}': {said}")
    if verbose:
        sys.stderr.write(said)


def _fingerprint(commands: list[list[str]], objects: list[Path]) -> str | None:
    """A digest of the commands and of every file that they read last time, or None if that is not known."""
    digest = hashlib.sha256(repr(commands).encode())
    try:
        for made in objects:
            rule = made.with_suffix(".d").read_text().replace("\\\n", " ").partition(": ")[2]
            for escaped in re.findall(r"(?:\\.|\S)+", rule):
                digest.update(Path(re.sub(r"\\([ #])", r"\1", escaped).replace("$$", "$")).read_bytes())
    except OSError:
        return None
    return digest.hexdigest()[:16]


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
    """Compiles C and C++ files unless nothing has changed, and returns the module, or else the path of what it made."""
    files = [os.path.abspath(file) for file in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if with_cuda or any(file.endswith(".cu") for file in files):  # so extra_cuda_cflags has nothing to apply to
        no_cuda_sources(name)
    if is_python_module and is_standalone:
        raise ValueError("is_python_module and is_standalone cannot both be true")
    folder = _folder(name, build_directory)
    cc, cxx = (shlex.split(os.environ.get(variable) or usual) for variable, usual in (("CC", "cc"), ("CXX", "c++")))
    includes = [f"-I{os.path.abspath(path)}" for path in [*(extra_include_paths or ()), *include_paths()]]
    flags = ["-fPIC", "-O2", "-MMD", f"-DTORCH_EXTENSION_NAME={name}", *includes, *_words(extra_cflags)]
    objects = [folder / f"{name}-{i}-{Path(file).stem}.o" for i, file in enumerate(files)]
    compiles = [
        [*(cc if file.endswith(".c") else cxx + CXX_FLAGS), *flags, "-c", file, "-o", str(made)]
        for file, made in zip(files, objects)
    ]
    (library,) = library_paths()
    link = [*cxx, *["-shared"] * (not is_standalone), *map(str, objects), *_words(extra_ldflags)]
    link += [f"-L{library}", f"-Wl,-rpath,{library}", "-ltallow", "-o", str(folder / f"{name}.partial")]

    def product() -> Path:
        """Each version has a file of its own, since a process can load a path only once."""
        return folder / f"{name}-{_fingerprint([*compiles, link], objects)}{'' if is_standalone else '.so'}"

    with open(folder / f"{name}.lock", "w") as lock:  # the system lets go of it if this process is killed
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (path := product()).stem.endswith("-None") or not path.exists():
            with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))) as pool:
                list(pool.map(lambda command: _run(command, name, verbose), compiles))
            _run(link, name, verbose)
            for made in () if keep_intermediates else objects:
                made.unlink()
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


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    functions: str | Sequence[str] | Mapping[str, str] | None = None,
    *,
    build_directory: _FilePath | None = None,
    no_implicit_headers: bool = False,
    **options: Any,
) -> Any:
    """Does what `load` does for source text, and binds `functions`, which may map names to docstrings."""
    if cuda_sources:
        no_cuda_sources("cuda_sources")
    lines = [] if no_implicit_headers else ["#include <tallow/pybind11.hpp>"]
    lines += [cpp_sources] if isinstance(cpp_sources, str) else cpp_sources
    if functions is not None:
        names = [functions] if isinstance(functions, str) else functions
        docs = names if isinstance(names, Mapping) else {function: function for function in names}
        bindings = (f'    m.def("{function}", &{function}, R"doc({doc})doc");' for function, doc in docs.items())
        lines += ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *bindings, "}"]
    text = "\n".join([*lines, ""]).encode()
    source = _folder(name, build_directory) / f"inline-{hashlib.sha256(text).hexdigest()[:16]}.cpp"
    with atomic_write(source) as file:
        file.write(text)
    return load(name, source, build_directory=build_directory, **options)
