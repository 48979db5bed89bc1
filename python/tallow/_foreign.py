"""Binaries that are linked with PyTorch's own libraries, and so cannot be loaded here.

Their packages are still worth importing, for their Python. So such a file is only noted, and its ops refuse when used.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import re
import struct
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tallow import _unbuilt

LIBRARIES = ("libtorch", "libc10")

_THEIRS = re.compile(rb"lib(torch|c10)(_\w+)?\.so\0")
_DYNAMIC, _NEEDED = 6, 1  # in an ELF file, the kind of a section and that of an entry in it
_REMEDY = "; build it again from its source, under `tallow run`"
_skipped: list[str] = []


def _holds(path: str | os.PathLike[str], *patterns: bytes) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return all(re.search(pattern, contents) for pattern in patterns)


def _needs_libtorch(path: str | os.PathLike[str]) -> bool:
    """Reads only the names that the loader reads, as the file may be huge. The loader has better words for errors."""
    with (
        contextlib.suppress(OSError, ValueError, IndexError, OverflowError, struct.error),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents,
    ):
        table, size, count = struct.unpack_from("=Q10xHH", contents, 40)
        sections = [struct.unpack_from("=4xI16xQQI", contents, table + i * size) for i in range(count)]
        for _, start, length, link in (section for section in sections if section[0] == _DYNAMIC):
            entries = struct.iter_unpack("=QQ", contents[start : start + length])
            return any(_THEIRS.match(contents, sections[link][1] + name) for tag, name in entries if tag == _NEEDED)
    return False


def skip(path: str | os.PathLike[str]) -> bool:
    """Notes a shared library if it needs libtorch, and says whether it does."""
    if needs_it := _needs_libtorch(path):
        _skipped.append(os.fspath(path))
    return needs_it


class _Refusal(ExtensionFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        raise ImportError(
            f"{self.path} was built against PyTorch's own libraries{_REMEDY}", name=self.name, path=self.path
        )


class _Finder:
    """Stands just before the usual finder, and finds the same. Such a module could load, but could take no tensor."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, ExtensionFileLoader) and _needs_libtorch(spec.loader.path):
            spec.loader = _Refusal(name, spec.loader.path)
        return spec


def refuse_modules_from_now_on() -> None:
    """Makes the import of an extension module that needs libtorch fail, and say what to do."""
    if PathFinder in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())


def op(namespace: str, name: str) -> Callable[..., None] | None:
    """Stands in for an op that a skipped library would have registered. None if no such library has those names."""
    words = [re.escape(word.encode()) for word in (f"{namespace}\0", name)]
    path = next((path for path in _skipped if _holds(path, *words)), None)
    if path is None or name.startswith("__"):
        return None

    def stand_in(*args: Any, **keywords: Any) -> None:
        """With no arguments it is a question about how the library was built, to which there is no answer."""
        if args or keywords:
            _unbuilt.refuse(
                f"{namespace}::{name}, whose code in {path} is linked with PyTorch's own libraries{_REMEDY}"
            )

    vars(stand_in)["default"] = stand_in
    return stand_in
