"""Keeps the alias on for a whole environment, by a .pth file that puts the stubs on every Python's path.

With it come the `torchrun` command, and a folder from which type checkers learn that torch is Tallow.
"""

from __future__ import annotations

import csv
import io
import os
import shlex
import shutil
import site
import sys
import sysconfig
from collections.abc import Mapping
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from tallow._alias import SITE
from tallow._alias.names import PACKAGES
from tallow._files import atomic_write

_NAME, _TYPES = "tallow-alias.pth", "tallow-alias"
_MARK = "#!/bin/sh\n# Written by `tallow alias on`.\n"


def _site_packages() -> Path:
    """Beside Tallow's own record, so that `pip install --user` works too."""
    for dist in metadata.distributions(name="tallow"):
        return Path(str(dist.locate_file("")))
    return Path(sysconfig.get_path("platlib"))


def real_packages() -> list[str]:
    """Where the real torch, torchvision and torchtext are installed, if they are."""
    path = [entry for entry in sys.path if os.path.abspath(entry) not in (SITE, os.getcwd())]
    specs = (PathFinder.find_spec(name, path) for name in PACKAGES)
    return [os.path.dirname(spec.origin) for spec in specs if spec and spec.origin]


def pins() -> list[str]:
    """The requirements that only the stubs meet."""
    return sorted(f"{dist.name}=={dist.version}" for dist in metadata.distributions(path=[SITE]))


def is_on() -> bool:
    """Whether plain Python in this environment resolves torch to Tallow."""
    return (_site_packages() / _NAME).exists()


def _torchrun(folder: Path) -> Path:
    scheme = "posix_user" if str(folder) == site.getusersitepackages() else sysconfig.get_default_scheme()
    return Path(sysconfig.get_path("scripts", scheme), "torchrun")


def _record(folder: Path, files: list[Path]) -> None:
    """Lists the alias's files among Tallow's own, so that uninstalling Tallow removes them too."""
    for record in folder.glob("tallow-*.dist-info/RECORD"):
        ours = (_NAME, f"{_TYPES}/", os.path.relpath(_torchrun(folder), folder))
        rows = [
            row for row in csv.reader(record.read_text("utf-8").splitlines()) if row and not row[0].startswith(ours)
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            rows + [[os.path.relpath(file, folder), "", ""] for file in files]
        )
        with atomic_write(record) as file:
            file.write(text.getvalue().encode())


def turn(on: bool, types: Mapping[str, str]) -> None:
    """Writes or removes the alias's files. `types` has the text of each stub by its path. Another's torchrun stays."""
    folder, files = _site_packages(), {}
    torchrun = _torchrun(folder)
    if torchrun.is_file() and torchrun.read_bytes().startswith(_MARK.encode()):
        torchrun.unlink()
    (folder / _NAME).unlink(missing_ok=True)
    if (folder / _TYPES).exists():
        shutil.rmtree(folder / _TYPES)
    if on:
        files = {folder / _TYPES / path: text for path, text in types.items()}
        if not os.path.lexists(torchrun):
            files[torchrun] = f'{_MARK}exec {shlex.quote(sys.executable)} -P -m torch.distributed.run "$@"\n'
        real, added = str(folder / "torch"), [SITE, str(folder / _TYPES)]  # a PyTorch that comes later wins
        files[folder / _NAME] = f"import os, sys; os.path.isdir({real!a}) or sys.path.extend({added!a})\n"
    _record(folder, list(files))
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(os.fsencode(text))
    if torchrun in files:
        torchrun.chmod(0o755)
