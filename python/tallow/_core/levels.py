"""Which function transforms this thread is inside."""

from __future__ import annotations

from _thread import _local
from typing import Any

from tallow import _C
from tallow._C import Tensor


class _Transforms(_local):
    maps: tuple[tuple[int, Any], ...] = ()  # the open levels of vmap by number, outermost first, each with its VmapInfo
    derivatives = 0  # how many functions of `func` are differentiating


running = _Transforms()


def unmapped(tensor: Tensor, recurse: bool = True) -> Tensor:
    """All that a tensor stands for, stacked for every level of vmap or for the innermost."""
    for level, _ in reversed(running.maps):
        if _C._is_mapped(tensor, level):
            tensor = _C._unmapped(tensor, 0, level)
            if not recurse:
                break
    return tensor
