"""Binaries that are linked with PyTorch's own libraries, and so cannot be loaded here.

Their packages are still worth importing, for their Python. So such a file is only noted, and its ops refuse when used.
"""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable
from typing import Any

from tallow import _unbuilt

LIBRARIES = ("libtorch", "libc10")

_skipped: list[str] = []


def skip(path: str | os.PathLike[str]) -> bool:
    """Notes a shared library if it needs libtorch, and says whether it does."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with open(path, "rb") as file:
            segments = ELFFile(file).iter_segments("PT_DYNAMIC")
            needed = [tag.needed for segment in segments for tag in segment.iter_tags("DT_NEEDED")]
    except (OSError, ELFError):  # the loader has better words for these
        return False
    if is_foreign := any(name.startswith(LIBRARIES) for name in needed):
        _skipped.append(os.fspath(path))
    return is_foreign


def _mentions(path: str, *words: str) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return all(contents.find(word.encode()) >= 0 for word in words)


def op(namespace: str, name: str) -> Callable[..., None] | None:
    """Stands in for an op that a skipped library would have registered. None if no such library has those names."""
    path = next((path for path in _skipped if _mentions(path, f"{namespace}\0", name)), None)
    if path is None or name.startswith("__"):
        return None

    def stand_in(*args: Any, **keywords: Any) -> None:
        """With no arguments it is a question about how the library was built, to which there is no answer."""
        if args or keywords:
            _unbuilt.refuse(f"{namespace}::{name}, whose code in {path} is linked with PyTorch's own libraries")

    vars(stand_in)["default"] = stand_in
    return stand_in
