"""Python's multiprocessing, with tensors crossing between processes by shared memory."""

import multiprocessing
from multiprocessing import *  # noqa: F403

from tallow.multiprocessing import reductions as reductions
from tallow.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += multiprocessing.__all__

_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    """Returns the names that `set_sharing_strategy` takes."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """Returns the strategy last chosen."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Chooses a strategy. Both share by descriptor; "file_system", chosen to escape their limit, lifts that limit."""
    import resource

    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        raise ValueError(f"{new_strategy!r} is no sharing strategy; there are {sorted(get_all_sharing_strategies())}")
    if new_strategy == "file_system":
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    _strategy = new_strategy
