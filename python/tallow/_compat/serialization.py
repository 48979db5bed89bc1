"""Types for annotations, and options that have one value here."""

from __future__ import annotations

from typing import Any, BinaryIO

from tallow import _version, serialization
from tallow._caller import warn

MAP_LOCATION = serialization._location.MapLocation
FILE_LIKE = serialization._File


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


def check_module_version_greater_or_equal(module: Any, req_version_tuple: Any, error_if_malformed: bool = True) -> bool:
    """Compares a module's `__version__` with a tuple of numbers."""
    if _version._release(module.__version__):
        return bool(_version.Version(module.__version__) >= req_version_tuple)
    message = f"{module.__name__} has the version {module.__version__!r}, which is not made of numbers"
    if error_if_malformed:
        raise RuntimeError(message)
    warn(message)
    return True
