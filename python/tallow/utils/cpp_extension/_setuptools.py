"""Extensions that a setup.py builds."""

from __future__ import annotations

import copy
import itertools
import os
from pathlib import Path
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

from tallow.utils.cpp_extension import _toolkit
from tallow.utils.cpp_extension._build import Unit, update_all
from tallow.utils.cpp_extension._flags import SUFFIXES, compile_command, include_paths, library_paths, without_libtorch


def _extension(device_type: str, name: str, sources: list[str], *args: Any, **kwargs: Any) -> Extension:
    extension = Extension(name, list(map(os.fspath, sources)), *args, **{"language": "c++", **kwargs})
    installed_beside = "$ORIGIN/" + "../" * name.count(".") + "tallow"
    extension.include_dirs = [*extension.include_dirs, *include_paths(device_type)]
    extension.library_dirs = [*extension.library_dirs, *library_paths(device_type)]
    extension.libraries = [*without_libtorch(extension.libraries), "tallow"]
    extension.runtime_library_dirs = [*extension.runtime_library_dirs, installed_beside, *library_paths(device_type)]
    return extension


def CppExtension(name: str, sources: list[str], *args: Any, **kwargs: Any) -> Extension:
    """Returns a setuptools extension that has Tallow's headers and links with its library."""
    has_kernels = any(os.fspath(source).endswith(".cu") for source in sources)
    return (
        CUDAExtension(name, sources, *args, **kwargs)
        if has_kernels
        else _extension("cpu", name, sources, *args, **kwargs)
    )


def CUDAExtension(name: str, sources: list[str], *args: Any, dlink: bool = False, **kwargs: Any) -> Extension:
    """Returns one that may have .cu files too, and links with the toolkit's runtime."""
    if dlink or kwargs.get("dlink_libraries"):
        raise NotImplementedError("Tallow's cpp_extension does not link relocatable device code (dlink)")
    extension = _extension("cuda", name, sources, *args, **kwargs)
    extension.extra_link_args = [*extension.extra_link_args, *_toolkit.link_flags()]
    return extension


class BuildExtension(build_ext):  # type: ignore[misc, unused-ignore]
    """The build_ext command, with C++17, CUDA sources and TORCH_EXTENSION_NAME."""

    no_python_abi_suffix = False

    def __init__(self, *args: Any, no_python_abi_suffix: bool = False, use_ninja: bool = True, **kwargs: Any) -> None:
        """`use_ninja` is only a hint about speed."""
        super().__init__(*args, **kwargs)
        self.no_python_abi_suffix |= no_python_abi_suffix

    @classmethod
    def with_options(cls, *, no_python_abi_suffix: bool = False, use_ninja: bool = True) -> type[BuildExtension]:
        """Returns a subclass that can name its files `name.so`."""
        return type(cls.__name__, (cls,), {"no_python_abi_suffix": no_python_abi_suffix})

    def get_ext_filename(self, fullname: str) -> str:
        """Returns the file of an extension, relative to the build folder."""
        usual: str = super().get_ext_filename(fullname)
        return os.path.join(*fullname.split(".")) + ".so" if self.no_python_abi_suffix else usual

    def _units(self, ext: Extension) -> list[Unit]:
        own: Any = ext.extra_compile_args
        host, cuda = (list(own.get(key, []) if isinstance(own, dict) else own) for key in ("cxx", "nvcc"))
        pythons = itertools.dropwhile(lambda word: not word.startswith("-"), self.compiler.compiler_so)
        host = [*(flag for flag in pythons if flag not in ("-g", "-Wstrict-prototypes") or self.debug), *host]
        macros: list[Any] = [*self.compiler.macros, *ext.define_macros, *((name,) for name in ext.undef_macros)]
        common = [f"-I{os.path.abspath(path)}" for path in [*ext.include_dirs, *self.compiler.include_dirs]]
        common += [f"-U{m[0]}" if len(m) == 1 else f"-D{m[0]}" + f"={m[1]}" * (m[1] is not None) for m in macros]
        common += [f"-DTORCH_EXTENSION_NAME={ext.name.rpartition('.')[2]}", "-DTORCH_API_INCLUDE_EXTENSION_H"]
        folder = Path(self.build_temp, ext.name).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        return [
            Unit(compile_command(file, common, host, cuda), os.path.abspath(file), folder / f"{i}-{Path(file).stem}.o")
            for i, file in enumerate(ext.sources)
            if file.endswith(SUFFIXES)
        ]

    def build_extension(self, ext: Extension) -> None:
        """Builds one extension. Its extra_compile_args may be a dict with the keys "cxx" and "nvcc"."""
        units = self._units(ext)
        objects = [str(unit.made) for unit in units]
        for unit in units if self.force else ():
            unit.made.unlink(missing_ok=True)
        try:
            update_all(units, ext.name, verbose=bool(self.verbose))
        except RuntimeError as error:
            raise CompileError(str(error)) from None
        rest = copy.copy(ext)  # setuptools has only to link, unless there are sources of other kinds
        rest.language = ext.language or "c++"
        rest.sources = [file for file in ext.sources if not file.endswith(SUFFIXES)]
        rest.extra_objects, rest.depends = [*objects, *ext.extra_objects], [*objects, *ext.depends]
        rest.extra_link_args = without_libtorch(ext.extra_link_args, "-l")
        if isinstance(own := ext.extra_compile_args, dict):
            rest.extra_compile_args = own.get("cxx", [])
        super().build_extension(rest)
