"""Wrappers that place a model's work on devices."""

from typing import Any

from tallow import _unbuilt
from tallow.nn.parallel.data_parallel import DataParallel, data_parallel
from tallow.nn.parallel.distributed import DistributedDataParallel
from tallow.nn.parallel.scatter_gather import gather, parallel_apply, scatter

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel", "gather", "parallel_apply", "scatter"]


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
