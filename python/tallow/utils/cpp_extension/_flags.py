"""What every extension is compiled and linked with."""

from __future__ import annotations

import os
import re
import shlex
import sysconfig
from collections.abc import Iterable

from tallow import __config__
from tallow.utils.cpp_extension import _toolkit

# at::Half has the operators and the conversions, and code that is written for libtorch counts on CUDA's being absent.
COMMON_NVCC_FLAGS = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
]
# Hidden names keep the inline functions of one extension from standing in for those of another, of another ABI.
CXX_FLAGS = ["-fvisibility-inlines-hidden", "-Wno-attributes"]
SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")


def _is_cuda(device_type: str | bool) -> bool:
    if device_type not in ("cpu", "cuda", False, True):
        raise NotImplementedError(f"Tallow builds no extensions for device_type={device_type!r}")
    return device_type in ("cuda", True)


def include_paths(device_type: str = "cpu") -> list[str]:
    """Returns the folders of Tallow's, pybind11's and Python's headers, and for "cuda" the toolkit's."""
    try:
        import pybind11
    except ModuleNotFoundError:
        raise ModuleNotFoundError("C++ extensions need pybind11: run `pip install pybind11`") from None
    ours = os.path.join(__config__._package_folder(), "include")
    toolkit = _toolkit.folders("include", "include/cccl") if _is_cuda(device_type) else []
    return [ours, pybind11.get_include(), sysconfig.get_path("include"), *toolkit]


def library_paths(device_type: str = "cpu") -> list[str]:
    """Returns the folder of libtallow.so, and for "cuda" the toolkit's."""
    return [__config__._package_folder(), *(_toolkit.folders("lib64", "lib") if _is_cuda(device_type) else [])]


def without_libtorch(names: Iterable[str], prefix: str = "") -> list[str]:
    """Leaves out the libraries for which libtallow stands."""
    return [name for name in names if not re.fullmatch(rf"{prefix}(c10|torch)(_cpu|_cuda|_python)?", name)]


def compiler(variable: str) -> list[str]:
    """The command that CC or CXX names."""
    return shlex.split(os.environ.get(variable) or {"CC": "cc", "CXX": "c++"}[variable])


def compile_command(source: str, common: list[str], host: list[str], cuda: list[str]) -> list[str]:
    """All of it but the files. The headers need C++17, so a request for less gets that."""
    own = [
        flag for flag in (cuda if source.endswith(".cu") else host) if not re.fullmatch(r"--?std=\w+\+\+1[14]", flag)
    ]
    if source.endswith(".c"):
        return [*compiler("CC"), "-fPIC", *common, *(flag for flag in own if not re.match(r"-std=\w+\+\+", flag))]
    standard = [] if any(re.match(r"--?std\b", flag) for flag in own) else ["-std=c++17"]
    if not source.endswith(".cu"):
        return [*compiler("CXX"), *standard, *CXX_FLAGS, "-fPIC", *common, *own]
    is_named = any(flag.startswith(("-ccbin", "--compiler-bindir")) for flag in own)
    bindir = ["-ccbin", compiler("CXX")[-1]] if os.environ.get("CXX") and not is_named else []
    start = [_toolkit.nvcc(), *bindir, *standard, *COMMON_NVCC_FLAGS, "-Xcompiler", ",".join(["-fPIC", *CXX_FLAGS])]
    return [*start, *common, *_toolkit.architecture_flags(own), *own]
