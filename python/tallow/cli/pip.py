"""`tallow pip`: pip, or else uv, for which Tallow meets a requirement of torch, torchvision or torchtext."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec

from tallow import _alias
from tallow._alias import environment
from tallow._alias.names import PACKAGES
from tallow.cli.alias import refuse_beside_pytorch


def main(arguments: list[str]) -> int:
    """Runs pip. A package that needs another release of PyTorch is a conflict, not a reason to download that."""
    _alias.export()
    if uv := None if find_spec("pip") else shutil.which("uv"):
        os.environ["UV_PYTHON"] = sys.executable
    pip = [uv, "pip", *arguments] if uv else [sys.executable, "-m", "pip", *arguments]
    if "install" not in arguments:
        return subprocess.call(pip)
    refuse_beside_pytorch("pip")
    # uv does not see the stubs' records, so it is told to leave those names out.
    option, lines = ("--excludes", list(PACKAGES)) if uv else ("--constraint", environment.pins())
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(*lines, sep="\n", file=file, flush=True)
        return subprocess.call([*pip, option, file.name])
