"""Collectives that gradients flow back through."""

from typing import Any

from tallow import _unbuilt
from tallow.distributed.nn.functional import all_gather, all_reduce, broadcast

__all__ = ["all_gather", "all_reduce", "broadcast"]


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
