"""Running compilers, side by side, on the files that have changed."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


def run(command: list[str], name: str, verbose: bool) -> None:
    """Runs a compiler for the extension `name`, and raises what it says if it fails."""
    if not shutil.which(command[0]):
        raise RuntimeError(f"Error building extension '{name}': there is no compiler {command[0]!r}; set CXX or CC")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    said = f"{shlex.join(command)}\n{done.stdout}{done.stderr}"
    if done.returncode:
        lack = re.search(r"Tallow does not have .* in C\+\+: [^\"\n]*", said)  # all else only follows from it
        raise RuntimeError(f"Error building extension '{name}': {lack[0] if lack and not verbose else said}")
    if verbose:
        sys.stderr.write(said)


@dataclass
class Unit:
    """One source, and the object that is made of it."""

    command: list[str]
    source: str
    made: Path

    def fingerprint(self) -> str | None:
        """A digest of the command and of every file that it read last time, or None if that is not known."""
        digest = hashlib.sha256(repr([self.command, self.source]).encode())
        try:
            rule = self.made.with_suffix(".d").read_text().replace("\\\n", " ").partition(": ")[2]
            for escaped in re.findall(r"(?:\\.|\S)+", rule):
                digest.update(Path(re.sub(r"\\([ #])", r"\1", escaped).replace("$$", "$")).read_bytes())
        except OSError:
            return None
        return digest.hexdigest()

    def update(self, name: str, verbose: bool) -> None:
        """Compiles it unless the object is what that would give."""
        stamp = self.made.with_suffix(".stamp")
        with contextlib.suppress(FileNotFoundError):
            if self.made.exists() and stamp.read_text() == self.fingerprint():
                return
        stamp.unlink(missing_ok=True)
        files = ["-MMD", "-MF", str(self.made.with_suffix(".d")), "-c", self.source, "-o", str(self.made)]
        run([*self.command, *files], name, verbose)
        stamp.write_text(self.fingerprint() or "")


def update_all(units: list[Unit], name: str, verbose: bool) -> None:
    """Uses MAX_JOBS compilers at once, or else one for each core."""
    with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))) as pool:
        list(pool.map(lambda unit: unit.update(name, verbose), units))
