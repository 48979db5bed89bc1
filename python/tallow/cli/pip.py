"""`tallow pip`: pip, for which Tallow meets a requirement of torch, torchvision or torchtext."""

from __future__ import annotations

import subprocess
import sys
import tempfile

from tallow import _alias
from tallow._alias import environment
from tallow.cli.alias import refuse_beside_pytorch


def main(arguments: list[str]) -> int:
    """Runs pip. A package that needs another release of PyTorch is a conflict, not a reason to download that."""
    _alias.export()
    pip = [sys.executable, "-m", "pip", *arguments]
    if "install" not in arguments:
        return subprocess.call(pip)
    refuse_beside_pytorch("pip")
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
        print(*environment.pins(), sep="\n", file=constraints, flush=True)
        return subprocess.call([*pip, "--constraint", constraints.name])
