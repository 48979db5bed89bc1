"""Types for annotations, and options that have one value here."""

from __future__ import annotations

import enum
import mmap
from typing import Any, BinaryIO

from tallow import _unbuilt, _version, serialization
from tallow._caller import warn

MAP_LOCATION = serialization._location.MapLocation
FILE_LIKE = serialization._File
LoadEndianness = enum.Enum("LoadEndianness", "NATIVE LITTLE BIG")


def _is_zipfile(f: BinaryIO) -> bool:
    start = f.tell()
    head = f.read(4)
    f.seek(start)
    return serialization._zip.recognises(head)


def get_crc32_options() -> bool:
    """Always True: every file gets its checksums."""
    return True


def set_crc32_options(compute_crc32: bool) -> None:
    """A hint that checksums may be left out. They never are."""


def get_default_load_endianness() -> None:
    """Always None: a file that does not say is taken to be little-endian."""


def get_default_mmap_options() -> int:
    """Always MAP_PRIVATE: writes to a mapped tensor never reach its file."""
    return mmap.MAP_PRIVATE


def set_default_mmap_options(flags: int) -> None:
    """Takes only MAP_PRIVATE."""
    if flags != mmap.MAP_PRIVATE:
        _unbuilt.refuse("checkpoints that are mapped shared")


def check_module_version_greater_or_equal(module: Any, req_version_tuple: Any, error_if_malformed: bool = True) -> bool:
    """Compares a module's `__version__` with a tuple of numbers."""
    if _version._release(module.__version__):
        return bool(_version.Version(module.__version__) >= req_version_tuple)
    message = f"{module.__name__} has the version {module.__version__!r}, which is not made of numbers"
    if error_if_malformed:
        raise RuntimeError(message)
    warn(message)
    return True
