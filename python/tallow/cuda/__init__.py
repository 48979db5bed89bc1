"""NVIDIA GPUs."""

# ruff: noqa: F401, F403
from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from tallow import _unbuilt
from tallow._core import legacy
from tallow._types import OutOfMemoryError
from tallow.cuda._devices import *
from tallow.cuda.memory import *
from tallow.cuda.random import *
from tallow.cuda.streams import *

if TYPE_CHECKING:
    from tallow.cuda import amp, graphs
    from tallow.cuda.graphs import CUDAGraph, graph, graph_pool_handle, make_graphed_callables


def __getattr__(name: str) -> Any:
    if name in ("amp", "graphs"):
        return importlib.import_module(f"tallow.cuda.{name}")
    if name in ("CUDAGraph", "graph", "graph_pool_handle", "make_graphed_callables"):
        return getattr(importlib.import_module("tallow.cuda.graphs"), name)
    return legacy.ON_GPU.get(name) or _unbuilt.lookup(__name__, name)
