"""Wrappers that place a model's work on devices."""

from tallow.nn.parallel.data_parallel import DataParallel, data_parallel
from tallow.nn.parallel.distributed import DistributedDataParallel
from tallow.nn.parallel.parallel_apply import parallel_apply
from tallow.nn.parallel.replicate import replicate
from tallow.nn.parallel.scatter_gather import gather, scatter

__all__ = [
    "DataParallel",
    "DistributedDataParallel",
    "data_parallel",
    "gather",
    "parallel_apply",
    "replicate",
    "scatter",
]
