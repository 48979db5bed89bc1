"""The settings that hold for every later `load`."""

from __future__ import annotations

import enum
import mmap
import sys


class LoadEndianness(enum.Enum):
    """A byte order."""

    NATIVE = 1
    LITTLE = 2
    BIG = 3


_endianness: LoadEndianness | None = None
_mmap_flags = mmap.MAP_PRIVATE


def get_default_load_endianness() -> LoadEndianness | None:
    """The byte order of archives that do not state theirs. None is little-endian."""
    return _endianness


def set_default_load_endianness(endianness: LoadEndianness | None) -> None:
    """Sets the byte order of archives that do not state theirs."""
    global _endianness
    if endianness is not None and not isinstance(endianness, LoadEndianness):
        raise TypeError(f"set_default_load_endianness takes a LoadEndianness or None, not {endianness!r}")
    _endianness = endianness


def assumed_byte_order() -> str:
    if _endianness is LoadEndianness.NATIVE:
        return sys.byteorder
    return "big" if _endianness is LoadEndianness.BIG else "little"


def get_default_mmap_options() -> int:
    """MAP_SHARED if writes to tensors from `load(mmap=True)` reach the file, and else MAP_PRIVATE."""
    return _mmap_flags


def maps_shared() -> bool:
    return _mmap_flags == mmap.MAP_SHARED


class set_default_mmap_options:
    """Chooses MAP_PRIVATE or MAP_SHARED for `load(mmap=True)` at once; as a context manager, only for the block."""

    def __init__(self, flags: int) -> None:
        global _mmap_flags
        if flags not in (mmap.MAP_PRIVATE, mmap.MAP_SHARED):
            raise ValueError(f"set_default_mmap_options takes mmap.MAP_PRIVATE or mmap.MAP_SHARED, not {flags!r}")
        self._before, _mmap_flags = _mmap_flags, flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_default_mmap_options(self._before)
