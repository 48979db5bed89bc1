"""What an ELF file needs and offers. Nothing is loaded or run."""

from __future__ import annotations

import functools
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

_WEAK, _LOCAL, _WEAK_VERSION = 2, 0, 2
_FATBIN_MAGIC, _PTX = 0xBA55ED50, 1


class Symbol(NamedTuple):
    """A dynamic symbol. Its version is empty if it has none."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class Elf:
    """One file, under its real name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open(path, "rb") as file:
            self.bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._file: Any = ELFFile(self.bytes)
        self.kind = (self._file.elfclass, self._file["e_machine"])
        segments = {segment["p_type"]: segment for segment in self._file.iter_segments()}
        if segments["PT_LOAD"]["p_offset"] + segments["PT_LOAD"]["p_filesz"] > len(self.bytes):
            raise EOFError(path)
        tags = list(segments["PT_DYNAMIC"].iter_tags()) if "PT_DYNAMIC" in segments else []
        self.needed: list[str] = [tag.needed for tag in tags if hasattr(tag, "needed")]
        self.soname, rpath, self.runpath = (
            next((getattr(tag, name) for tag in tags if hasattr(tag, name)), "")
            for name in ("soname", "rpath", "runpath")
        )
        self.rpath = "" if self.runpath else rpath
        self.is_program = "PT_INTERP" in segments and not self.soname
        stack = segments.get("PT_GNU_STACK")
        self.wants_executable_stack = bool(stack["p_flags"] & 1) if stack else self.kind[1] == "EM_X86_64"

    def _section(self, kind: str) -> Any:
        return next(self._file.iter_sections(kind), None)

    @functools.cached_property
    def versions_offered(self) -> dict[int, str]:
        """By their index."""
        section = self._section("SHT_GNU_verdef")
        entries = section.iter_versions() if section else ()
        return {entry["vd_ndx"]: next(names).name for entry, names in entries if entry["vd_ndx"] > 1}

    @functools.cached_property
    def versions_needed(self) -> dict[int, tuple[str, str]]:
        """The library and the version, by their index."""
        section = self._section("SHT_GNU_verneed")
        entries = section.iter_versions() if section else ()
        return {
            need["vna_other"]: (entry.name, need.name)
            for entry, needs in entries
            for need in needs
            if not need["vna_flags"] & _WEAK_VERSION
        }

    @functools.cached_property
    def symbols(self) -> tuple[dict[str, set[str]], list[Symbol]]:
        """The versions of each name that it defines, and the symbols that it cannot do without.

        The table is unpacked in bulk, since libtorch and MKL have hundreds of thousands of rows.
        """
        defined: dict[str, set[str]] = {}
        needed: list[Symbol] = []
        table, versions = self._section("SHT_DYNSYM"), self._section("SHT_GNU_versym")
        if table is None or self.kind[0] != 64 or not self._file.little_endian:
            return defined, needed
        names = self._file.get_section(table["sh_link"]).data().decode("latin-1")
        indices = memoryview(versions.data()).cast("H") if versions else None
        for row, (start, info, section) in enumerate(struct.iter_unpack("<IBxH16x", table.data())):
            name, index = names[start : names.find("\0", start)], indices[row] & 0x7FFF if indices else 0
            if info >> 4 != _LOCAL and section:
                defined.setdefault(name, set()).add(self.versions_offered.get(index, ""))
            elif info >> 4 not in (_LOCAL, _WEAK):
                needed.append(Symbol(name, self.versions_needed.get(index, ("", ""))[1]))
        return defined, needed

    def defines(self, symbol: Symbol) -> bool:
        """A definition with no version serves any."""
        versions = self.symbols[0].get(symbol.name)
        return versions is not None and (not symbol.version or symbol.version in versions or "" in versions)

    def text(self, pattern: bytes) -> str | None:
        """The first match in the file's bytes, or its group if the pattern has one."""
        match = re.search(pattern, self.bytes)
        return match[match.re.groups].decode("latin-1") if match else None

    def gpu_code(self) -> Iterator[tuple[bool, int]]:
        """For each piece of GPU code, whether it is PTX, and its architecture, such as 86."""
        section = self._file.get_section_by_name(".nv_fatbin")
        at, end = (section["sh_offset"], section["sh_offset"] + section["sh_size"]) if section else (0, 0)
        while (at := self.bytes.find(struct.pack("<I", _FATBIN_MAGIC), at, end - 16)) >= 0:
            header, size = struct.unpack_from("<6xHQ", self.bytes, at)
            at, stop = at + max(header, 16), min(at + header + size, end)
            while at + 32 <= stop:
                kind, header, size, architecture = struct.unpack_from("<H2xIQ12xI", self.bytes, at)
                yield kind == _PTX, architecture
                at += max(header + size, 32)


@functools.cache
def _read(path: Path, stamp: tuple[int, int]) -> Elf | None:
    try:
        elf = Elf(path)
        _ = elf.versions_offered, elf.versions_needed, elf.symbols
    except Exception:  # a damaged file can trip the parser anywhere
        return None
    return elf


def read(path: Path) -> Elf | None:
    """The file, or None unless it is a whole ELF program or library."""
    try:
        return _read(path.resolve(), (path.stat().st_mtime_ns, path.stat().st_size)) if path.is_file() else None
    except OSError:
        return None


def is_cut_short(path: Path) -> bool:
    """Whether a library ends before its segments do, which is a bus error when it is loaded."""
    try:
        with open(path, "rb") as file:
            if not b"\x7fELF".startswith(file.read(4)):
                return False
            elf: Any = ELFFile(file)
            ends = (header.p_offset + header.p_filesz for header in map(elf._get_segment_header, range(elf["e_phnum"])))
            return bool(max(ends, default=0) > path.stat().st_size)
    except OSError:
        return False
    except Exception:  # as above
        return True


def links_with(path: Path, pattern: str) -> bool:
    """Whether a file needs a library whose name matches. It reads far less than `read` does."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            elf: Any = ELFFile(data)
            tags = (tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags("DT_NEEDED"))
            return any(re.match(pattern, tag.needed) for tag in tags)
    except Exception:  # as above
        return False
