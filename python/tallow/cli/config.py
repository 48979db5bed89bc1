"""`tallow config`: what a compiler, CMake or gdb needs to use this installation."""

from __future__ import annotations

import argparse

from tallow import __config__

_ANSWERS = {
    "--cflags": ("-I{0}/include", "the compiler's flags"),
    "--libs": ("-L{0} -Wl,-rpath,{0} -ltallow", "the linker's flags"),
    "--cmake-dir": ("{0}/share/cmake", "the value for tallow_DIR"),
    "--gdb": ("{0}/share/tallow_gdb.py", "the script that lets gdb print tensors"),
}


def main(arguments: list[str]) -> int:
    """Prints the answers on one line, or with no option, how Tallow was built."""
    parser = argparse.ArgumentParser("tallow config", description="With no option, shows how Tallow was built.")
    for option, (template, meaning) in _ANSWERS.items():
        parser.add_argument(option, dest="asked", action="append_const", const=template, help=meaning)
    asked = parser.parse_args(arguments).asked
    print(" ".join(asked).format(__config__._package_folder()) if asked else __config__.show().rstrip())
    return 0
