"""How this copy of Tallow was built."""

from __future__ import annotations

import os

from tallow import _C


def _entries() -> dict[str, str]:
    return {name: value for name, _, value in (line.partition(": ") for line in _C._build_info().splitlines())}


def _package_folder() -> str:
    """Where the library lies, with `include` and `share` beside it."""
    return os.path.dirname(os.path.abspath(_C.__file__))


def show() -> str:
    """Returns the version, the commit, the compiler and the options of the build, a line each."""
    return f"Tallow {_C._version()}\n" + "".join(f"  {name}: {value}\n" for name, value in _entries().items())


def parallel_info() -> str:
    """Returns the number of threads that CPU kernels use, and the variables that set it."""
    variables = (f"  {name}: {os.environ.get(name, 'not set')}\n" for name in ("TALLOW_NUM_THREADS", "OMP_NUM_THREADS"))
    return f"threads: {_C.get_num_threads()}\n" + "".join(variables)
