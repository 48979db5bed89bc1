"""Keeps the alias on for a whole environment, by a .pth file that puts the stubs on every Python's path."""

from __future__ import annotations

import os
import sys
import sysconfig
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from tallow._alias import SITE
from tallow._alias.names import PACKAGES
from tallow._files import atomic_write

_NAME = "tallow-alias.pth"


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


def turn(on: bool) -> None:
    """Writes or removes the file. It is listed among Tallow's own, so that `pip uninstall tallow` removes it too."""
    folder = _site_packages()
    for record in folder.glob("tallow-*.dist-info/RECORD"):
        lines = [line for line in record.read_bytes().splitlines() if not line.startswith(_NAME.encode())]
        with atomic_write(record) as file:
            file.write(b"".join(line + b"\n" for line in lines + [f"{_NAME},,".encode()] * on))
    if on:
        real = str(folder / "torch")  # if PyTorch is installed later, the alias gives way to it
        with atomic_write(folder / _NAME) as file:
            file.write(f"import os, sys; os.path.isdir({real!a}) or sys.path.append({SITE!a})\n".encode())
    else:
        (folder / _NAME).unlink(missing_ok=True)
