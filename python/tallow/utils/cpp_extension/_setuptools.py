"""Extensions that a setup.py builds."""

from __future__ import annotations

import copy
import os
from typing import Any, NoReturn

from setuptools import Extension
from setuptools.command.build_ext import build_ext

from tallow.utils.cpp_extension._flags import CXX_FLAGS, include_paths, library_paths, no_cuda_sources


def CppExtension(name: str, sources: list[str], *args: Any, **kwargs: Any) -> Extension:
    """Returns a setuptools extension that has Tallow's headers and links with its library."""
    if any(os.fspath(source).endswith(".cu") for source in sources):
        no_cuda_sources(name)
    extension = Extension(name, sources, *args, **{"language": "c++", **kwargs})
    installed_beside = "$ORIGIN/" + "../" * name.count(".") + "tallow"
    extension.include_dirs = [*extension.include_dirs, *include_paths()]
    extension.library_dirs = [*extension.library_dirs, *library_paths()]
    extension.libraries = [*extension.libraries, "tallow"]
    extension.runtime_library_dirs = [*extension.runtime_library_dirs, installed_beside, *library_paths()]
    return extension


def CUDAExtension(name: str, sources: list[str], *args: Any, **kwargs: Any) -> NoReturn:
    """Raises, since CUDA sources are not compiled."""
    no_cuda_sources(f"CUDAExtension({name!r})")


class BuildExtension(build_ext):  # type: ignore[misc, unused-ignore]
    """The build_ext command, with C++17 and TORCH_EXTENSION_NAME."""

    no_python_abi_suffix = False

    @classmethod
    def with_options(cls, *, no_python_abi_suffix: bool = False, use_ninja: bool = True) -> type[BuildExtension]:
        """Returns a subclass that can name its files `name.so`. `use_ninja` is only a hint about speed."""
        return type(cls.__name__, (cls,), {"no_python_abi_suffix": no_python_abi_suffix})

    def get_ext_filename(self, fullname: str) -> str:
        """Returns the file of an extension, relative to the build folder."""
        usual: str = super().get_ext_filename(fullname)
        return os.path.join(*fullname.split(".")) + ".so" if self.no_python_abi_suffix else usual

    def build_extension(self, ext: Extension) -> None:
        """Builds one extension. Its extra_compile_args may be a dict with the key "cxx"."""
        ext = copy.copy(ext)
        own: Any = ext.extra_compile_args
        name = f"-DTORCH_EXTENSION_NAME={ext.name.rpartition('.')[2]}"
        ext.extra_compile_args = [*CXX_FLAGS, name, *(own.get("cxx", []) if isinstance(own, dict) else own)]
        super().build_extension(ext)
