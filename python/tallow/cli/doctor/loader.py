"""The dynamic loader, played out on paper."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tallow.cli.doctor import elf
from tallow.cli.doctor.elf import Elf, Symbol
from tallow.cli.doctor.machine import Machine, first


@dataclass(frozen=True)
class Library:
    """A file as the loader met it: its path is the one it was found by, and `parent` asked for it."""

    path: Path
    elf: Elf
    parent: Library | None

    def __str__(self) -> str:
        real = self.elf.path
        return str(self.path) if real.name == self.path.name else f"{self.path} -> {real.name}"

    @property
    def version(self) -> str | None:
        """From the real name, if that has more than the major number."""
        return first(r"\.so\.(\d+\.[\d.]+)$", self.elf.path.name)

    def folders(self, search_path: str) -> list[Path]:
        """The entries of its RPATH or RUNPATH."""
        entries = (
            re.sub(r"\$\{?ORIGIN\}?", lambda _: str(self.path.parent), entry) for entry in search_path.split(":")
        )
        return [Path(os.path.realpath(entry)) for entry in entries if entry]


class Process:
    """The libraries that a program would have loaded, with `library_path` as its LD_LIBRARY_PATH."""

    def __init__(self, machine: Machine, library_path: list[Path], program: Path) -> None:
        self.machine, self.library_path = machine, library_path
        self.libraries: list[Library] = []
        self.by_name: dict[str, Library] = {}
        self.missing: dict[str, Library] = {}  # and who asked
        file = elf.read(program)
        assert file
        self.program = self._add(Library(file.path, file, None))
        self.at_start = list(self.libraries)

    def search_folders(self, asker: Library) -> Iterator[Path]:
        """Those that come before the cache."""
        ancestor = None if asker.elf.runpath else asker
        while ancestor:
            yield from ancestor.folders(ancestor.elf.rpath)
            ancestor = ancestor.parent
        yield from self.library_path
        yield from asker.folders(asker.elf.runpath)

    def find(self, name: str, asker: Library) -> Library | None:
        """What a name or a path resolves to, without loading it."""
        if name in self.by_name:
            return self.by_name[name]
        candidates = [folder / name for folder in self.search_folders(asker)]
        candidates += self.machine.loader_cache.get(name, []) + [
            folder / name for folder in self.machine.default_folders
        ]
        for path in [Path(name)] if "/" in name else candidates:
            if (file := elf.read(path)) and file.kind == asker.elf.kind:
                return next((loaded for loaded in self.libraries if loaded.elf is file), Library(path, file, asker))
        return None

    def open(self, name: str | Path, asker: Library | None = None) -> Library | None:
        """As dlopen does."""
        found = self.find(str(name), asker or self.program)
        return self._add(found) if found else None

    def _add(self, library: Library) -> Library:
        queue = [library]
        for asker in queue:
            if any(loaded.elf is asker.elf for loaded in self.libraries):
                continue
            self.libraries.append(asker)
            self.by_name.setdefault(asker.elf.soname or asker.path.name, asker)
            for name in asker.elf.needed:
                if found := self.find(name, asker):
                    queue.append(self.by_name.setdefault(name, found))
                else:
                    self.missing.setdefault(name, asker)
        return library

    def named(self, pattern: str) -> Library | None:
        """The first library whose name matches from its start."""
        return next((library for name, library in self.by_name.items() if re.match(pattern, name)), None)

    def _is_whole(self, library: Library) -> bool:
        """Whether all that it needs was found. If not, its unmet symbols say nothing new."""
        seen, queue = set(), list(library.elf.needed)
        for name in queue:
            if name not in self.by_name:
                return False
            if name not in seen:
                seen.add(name)
                queue += self.by_name[name].elf.needed
        return True

    @cached_property
    def unmet(self) -> dict[Library, list[Symbol]]:
        """What no loaded file defines. A version that is lacking is given as a symbol with no name."""
        found: dict[Library, list[Symbol]] = {}
        for library in filter(self._is_whole, self.libraries):
            symbols = []
            for name, version in library.elf.versions_needed.values():
                offered = self.by_name[name].elf.versions_offered.values() if name in self.by_name else ()
                if offered and version not in offered:
                    symbols.append(Symbol("", version))
            wanted = library.elf.symbols[1]
            for other in self.libraries:
                wanted = [symbol for symbol in wanted if not other.elf.defines(symbol)]
            if symbols or wanted:
                found[library] = symbols + wanted
        return found
