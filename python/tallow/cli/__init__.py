"""The `tallow` command. Each sub-command is a module here with a `main(arguments) -> exit status`."""

from __future__ import annotations

import importlib
import sys

from tallow import _C
from tallow._version import __version__

_COMMANDS = {
    "run": "run a script or module as python does, with torch, torchvision and torchtext resolving to Tallow",
    "check": "list what a script or package uses that Tallow lacks, without running it",
    "pip": "run pip so that a package which asks for torch, such as timm, does not bring PyTorch",
    "alias": "make plain python and Jupyter in this environment resolve torch to Tallow, or undo that",
    "bench": "time a set of programs under Tallow and under PyTorch",
    "config": "show how Tallow was built, or the flags for a C or C++ program",
    "doctor": "find out why a GPU, an environment or an extension does not work",
}


def _usage() -> str:
    commands = "".join(f"  {name:<8}{summary}\n" for name, summary in _COMMANDS.items())
    return f"usage: tallow [--version] COMMAND [ARGS]\n\ncommands:\n{commands}"


def main(arguments: list[str] | None = None) -> int:
    """Runs the sub-command that the arguments name, and returns its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if name in _COMMANDS:
        status: int = importlib.import_module(f"{__name__}.{name}").main(rest)
        return status
    if name in ("-h", "--help"):
        sys.stdout.write(_usage())
        return 0
    if name in ("-V", "--version"):
        print(f"tallow {_C._version()} (as torch {__version__})")
        return 0
    sys.stderr.write((f"tallow: there is no command {name!r}\n" if name else "") + _usage())
    return 2
