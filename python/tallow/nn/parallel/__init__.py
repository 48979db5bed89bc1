"""Wrappers that place a model's work on devices."""

from typing import Any

from tallow import _unbuilt
from tallow.nn.parallel.data_parallel import DataParallel, data_parallel
from tallow.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel"]


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
