"""Wrappers that place a model's work on devices."""

from tallow.nn.parallel.data_parallel import DataParallel, data_parallel
from tallow.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel"]
