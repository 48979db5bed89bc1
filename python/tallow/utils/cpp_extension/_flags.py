"""What every extension is compiled and linked with."""

from __future__ import annotations

import os
import sysconfig
from typing import NoReturn

from tallow import __config__

# Hidden names keep the inline functions of one extension from standing in for those of another, of another ABI.
CXX_FLAGS = ["-std=c++17", "-fvisibility=hidden"]


def no_cuda_sources(what: str) -> NoReturn:
    """Refuses what needs nvcc."""
    raise NotImplementedError(f"{what}: Tallow's cpp_extension does not compile CUDA sources")


def _check_device(device_type: str | bool) -> None:
    if device_type not in ("cpu", False):
        no_cuda_sources(f"device_type={device_type!r}")


def include_paths(device_type: str = "cpu") -> list[str]:
    """Returns the folders of Tallow's, pybind11's and Python's headers."""
    _check_device(device_type)
    try:
        import pybind11
    except ModuleNotFoundError:
        raise ModuleNotFoundError("C++ extensions need pybind11: run `pip install pybind11`") from None
    ours = os.path.join(__config__._package_folder(), "include")
    refusals = os.path.join(os.path.dirname(__file__), "libtorch")
    return [ours, refusals, pybind11.get_include(), sysconfig.get_path("include")]


def library_paths(device_type: str = "cpu") -> list[str]:
    """Returns the folder of libtallow.so."""
    _check_device(device_type)
    return [__config__._package_folder()]
