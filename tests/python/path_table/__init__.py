"""A row for each path that the source names with note_path() or takes_path(). Each module here lists ROWS."""

import contextlib
import importlib
import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch


@dataclass
class Row:
    """`call` takes a tensor for each of `inputs`, and must take all the `paths`, whose prefix says on which device.

    An input is a shape, to be filled with normal numbers of `dtype`, or an array. `formula` takes them as NumPy arrays,
    the floats in float64. Results are compared with it, and gradients with its finite differences. Without a formula,
    `call` takes only the device, and does its own checks. `within` gives a context for settings, and may skip the row.
    """

    paths: str | tuple
    call: Callable
    formula: Callable | None = None
    inputs: tuple = ()
    dtype: torch.dtype = torch.float32
    within: Callable = contextlib.nullcontext
    tolerance: float | None = None  # of the error's norm over the value's; by default it follows the dtype
    note: str = ""  # tells rows of the same paths apart

    def __post_init__(self):
        self.paths = (self.paths,) if isinstance(self.paths, str) else self.paths


def has_amx():
    return "amx_bf16" in Path("/proc/cpuinfo").read_text() and not os.environ.get("TALLOW_CPU_ISA")


def with_amx():
    return mock.patch.dict(os.environ, TALLOW_AMX_FLOAT32="1") if has_amx() else pytest.skip("needs AMX")


def whole_numbers(low, high, *shape):
    return np.random.default_rng(1).integers(low, high, shape)


@contextlib.contextmanager
def setting(owner, name, value):
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextlib.contextmanager
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def gpu_memory(gibibytes):
    """Skips a row unless the GPU has that much free, and gives it back afterwards."""
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < gibibytes << 30:
        pytest.skip(f"needs {gibibytes} GiB of GPU memory")
    try:
        yield
    finally:
        torch.cuda.empty_cache()


def all_rows():
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return [row for module in modules for row in module.ROWS]
