"""Older names, and questions about parts of PyTorch's CUDA runtime that Tallow does without."""

from __future__ import annotations

from tallow import cuda
from tallow.compiler import _nothing
from tallow.random import Generator

memory_cached, max_memory_cached = cuda.memory_reserved, cuda.max_memory_reserved
reset_max_memory_cached = cuda.reset_peak_memory_stats
ipc_collect = reset_accumulated_memory_stats = _nothing  # no memory is shared, and no totals are kept
_lazy_init = cuda.init
default_generators = tuple(Generator._default(index) for index in range(cuda.device_count()))


def _is_compiled() -> bool:
    return bool(__import__("tallow").backends.cuda.is_built())


def get_allocator_backend() -> str:
    """Always 'native'."""
    return "native"


def get_arch_list() -> list[str]:
    """The architectures of this machine's GPUs, since kernels are compiled for whichever is there."""
    return sorted({"sm_{}{}".format(*cuda.get_device_capability(index)) for index in range(cuda.device_count())})


def get_gencode_flags() -> str:
    """nvcc's flags for `get_arch_list`."""
    return " ".join(f"-gencode compute=compute_{arch[3:]},code={arch}" for arch in get_arch_list())


def get_per_process_memory_fraction(device: object = None) -> float:
    """Always 1."""
    return 1.0


def get_sync_debug_mode() -> int:
    """Always 0."""
    return 0


def is_tf32_supported() -> bool:
    """Whether the current GPU can multiply in TF32."""
    return cuda.is_available() and cuda.get_device_capability()[0] >= 8


def memory_stats_as_nested_dict(device: int | None = None) -> dict[str, dict[str, dict[str, int]]]:
    """`memory_stats`, with a level for each part of a key."""
    nested: dict[str, dict[str, dict[str, int]]] = {}
    for key, size in cuda.memory_stats(device).items():
        kind, pool, moment = key.split(".")
        nested.setdefault(kind, {}).setdefault(pool, {})[moment] = size
    return nested


def seed_all() -> None:
    """Gives every GPU's generator one seed from the system."""
    cuda.manual_seed_all(Generator().seed())
