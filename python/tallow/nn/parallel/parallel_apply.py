"""Running modules on their own GPUs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import cuda
from tallow.nn.modules.module import Module

__all__ = ["parallel_apply"]


def parallel_apply(
    modules: Sequence[Module],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[Any] | None = None,
) -> list[Any]:
    """Calls each module on its input. The calls return before the GPUs finish, so they need no threads."""
    results, blanks = [], [None] * len(modules)
    for module, args, kwargs, device in zip(modules, inputs, kwargs_tup or blanks, devices or blanks, strict=True):
        with cuda.device(device):
            results.append(module(*(args if isinstance(args, (list, tuple)) else [args]), **kwargs or {}))
    return results
