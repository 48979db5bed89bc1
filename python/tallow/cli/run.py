"""`tallow run`: Python itself, started with the torch alias on its path."""

from __future__ import annotations

import os
import sys

from tallow import _alias

_USAGE = """usage: tallow run [PYTHON OPTIONS] (SCRIPT | -m MODULE | -c CODE) [ARGS]
       tallow run --nproc-per-node N [TORCHRUN'S OPTIONS] [-m] PROGRAM [ARGS]

Runs Python with torch, torchvision and torchtext resolving to Tallow, in its child processes too.
With no arguments, starts the interactive prompt.
The second form starts the ranks of a distributed job; `tallow run --standalone --help` lists its options.
"""


def _isolating_option(arguments: list[str]) -> str | None:
    """Finds -E or -I among the interpreter's options. Under them an installed PyTorch would run unnoticed."""
    words = iter(arguments)
    for word in words:
        if not word.startswith("-") or word in ("-", "--"):
            return None
        if word == "--check-hash-based-pycs":
            next(words, None)
        for end, letter in enumerate("" if word.startswith("--") else word[1:], start=2):
            if letter in "EI":
                return f"-{letter}"
            if letter in "cm":
                return None
            if letter in "WX":  # the rest of the word, or else the next word, is its value
                if end == len(word):
                    next(words, None)
                break
    return None


def _is_for_launcher(word: str) -> bool:
    """Python itself has few long options."""
    return word.startswith("--") and not word.startswith(("--help", "--version", "--check-hash")) and word != "--"


def main(arguments: list[str]) -> int:
    """Replaces this process with Python, so that argv, tracebacks, signals and the exit status are Python's own."""
    if arguments[:1] in (["-h"], ["--help"]):
        sys.stdout.write(_USAGE)
        return 0
    if arguments and _is_for_launcher(arguments[0]):
        from tallow.distributed import run

        return run.main(arguments)
    if option := _isolating_option(arguments):
        print(f"tallow run: {option} makes Python ignore PYTHONPATH, which is how torch finds Tallow", file=sys.stderr)
        return 2
    _alias.export()
    if os.environ.keys() & {"PMI_RANK", "PMIX_RANK"} and "ROLE_RANK" not in os.environ:
        from tallow.distributed import _environment, run

        if place := _environment.mpi_place():
            return run.run_under_mpi(place, arguments)
    os.execv(sys.executable, [sys.executable, *arguments])
