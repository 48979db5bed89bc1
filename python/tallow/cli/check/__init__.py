"""`tallow check`: lists what a script or package uses that Tallow lacks. It runs none of what it reads."""

from __future__ import annotations

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from tallow import _foreign
from tallow.cli.check import lacks, uses

_SUFFIXES = (".py", ".ipynb", ".so")
_REMARKS = {"certain": "", "guarded": " (the program seems ready for that)", "possible": " (if this is a tensor)"}


@dataclass(frozen=True, order=True)
class Finding:
    """`cell` counts a notebook's cells from 1, and is 0 elsewhere. `certainty` is a key of _REMARKS."""

    file: str
    cell: int
    line: int
    name: str
    reason: str
    certainty: str = "certain"

    def __str__(self) -> str:
        place = f"{self.file}{f':cell {self.cell}' * bool(self.cell)}{f':{self.line}' * bool(self.line)}"
        return f"{place}: {self.name} {self.reason}{_REMARKS[self.certainty]}"


def _files(path: Path, unread: dict[str, str]) -> Iterator[Path]:
    """Hidden folders and Python environments are passed over, unless they are named."""
    if not path.is_dir():
        yield path
        return
    for folder, inner, names in os.walk(path, onerror=lambda error: unread.update({error.filename: str(error)})):
        marks = ("pyvenv.cfg", "conda-meta")
        inner[:] = [n for n in inner if n[0] != "." and not any(os.path.exists(Path(folder, n, m)) for m in marks)]
        files = (Path(folder, name) for name in names if name.endswith(_SUFFIXES))
        yield from (file for file in files if file.is_file())


def _findings(file: Path) -> Iterator[Finding]:
    if file.suffix == ".so":
        if _foreign.skip(file):
            yield Finding(str(file), 0, 0, "libtorch", "is linked with it; build it again under Tallow")
        return
    for use in uses.read(file):
        if lack := lacks.of(use):
            certainty = "guarded" if use.is_guarded else "possible" if use.is_guess else "certain"
            yield Finding(str(file), use.cell, use.line, *lack, certainty)


def _some(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def main(arguments: list[str]) -> int:
    """Returns 1 if something is certainly lacking, or else 2 if a file could not be read, or else 0."""
    parser = argparse.ArgumentParser("tallow check", description="Lists what a program uses that Tallow lacks.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="scripts, notebooks, or folders of them")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_intermixed_args(arguments)
    if absent := [str(path) for path in options.paths if not path.exists()]:
        parser.error(f"there is no {', '.join(absent)}")
    unread: dict[str, str] = {}
    files = sorted({file for path in options.paths for file in _files(path, unread)})
    if not (files or unread):
        parser.error("there is no Python file or notebook there")
    found: set[Finding] = set()
    for file in files:
        try:
            with warnings.catch_warnings(action="ignore"):
                found.update(_findings(file))
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            unread[str(file)] = str(error) or "it is nested too deeply"
    findings, certain = sorted(found), sum(finding.certainty == "certain" for finding in found)
    count = sum(str(file) not in unread for file in files)
    if options.json:
        print(json.dumps({"files": count, "findings": [*map(asdict, findings)], "unread": unread}, indent=2))
    else:
        doubts = f", and {len(findings) - certain} in doubt" * (len(findings) > certain)
        summary = f"Read {_some(count, 'file')}: {_some(certain, 'use')} of what Tallow lacks{doubts}."
        print("\n".join([*map(str, findings), summary]).encode(errors="backslashreplace").decode())
        for name, reason in unread.items():
            print(f"tallow check: cannot read {name}: {reason}", file=sys.stderr)
    return 1 if certain else 2 if unread else 0
