"""Binaries that are linked with PyTorch's own libraries, and so cannot be loaded here.

Their packages are still worth importing, for their Python. So such a file is only noted, and its ops refuse when used.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import re
from collections.abc import Callable
from typing import Any

from tallow import _unbuilt

LIBRARIES = ("libtorch", "libc10")

_NEEDS_THEM = rb"\0lib(torch|c10)(_\w+)?\.so\0"  # an entry in the file's table of names
_skipped: list[str] = []


def _holds(path: str | os.PathLike[str], *patterns: bytes) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return all(re.search(pattern, contents) for pattern in patterns)


def skip(path: str | os.PathLike[str]) -> bool:
    """Notes a shared library if it needs libtorch, and says whether it does."""
    with contextlib.suppress(OSError, ValueError):  # the loader has better words for these
        if _holds(path, _NEEDS_THEM):
            _skipped.append(os.fspath(path))
            return True
    return False


def op(namespace: str, name: str) -> Callable[..., None] | None:
    """Stands in for an op that a skipped library would have registered. None if no such library has those names."""
    words = [re.escape(word.encode()) for word in (f"{namespace}\0", name)]
    path = next((path for path in _skipped if _holds(path, *words)), None)
    if path is None or name.startswith("__"):
        return None

    def stand_in(*args: Any, **keywords: Any) -> None:
        """With no arguments it is a question about how the library was built, to which there is no answer."""
        if args or keywords:
            _unbuilt.refuse(f"{namespace}::{name}, whose code in {path} is linked with PyTorch's own libraries")

    vars(stand_in)["default"] = stand_in
    return stand_in
