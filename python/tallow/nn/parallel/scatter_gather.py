"""Spreading batches over GPUs, and joining the results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.utils import _pytree

__all__ = ["gather", "scatter", "scatter_kwargs"]


def scatter(inputs: Any, target_gpus: Sequence[Any], dim: int = 0) -> list[Any]:
    """Gives a copy of a nest for each device, with its share of each tensor. A short batch leaves devices out."""
    leaves, spec = _pytree.tree_flatten(inputs)
    columns = [
        [part.to(place) for part, place in zip(leaf.chunk(len(target_gpus), dim), target_gpus)]
        if isinstance(leaf, Tensor)
        else [leaf] * len(target_gpus)
        for leaf in leaves
    ]
    return [spec.unflatten(row) for row in zip(*columns)] if leaves else [inputs] * len(target_gpus)


def scatter_kwargs(
    inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, target_gpus: Sequence[Any], dim: int = 0
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """`scatter` for a call's arguments and keywords."""
    shares, keywords = zip(*scatter((inputs, kwargs or {}), target_gpus, dim))
    return shares, keywords


def gather(outputs: Sequence[Any], target_device: Any, dim: int = 0) -> Any:
    """Joins nests of one shape on a device. Scalars become a vector, and -1 means the CPU."""
    place = "cpu" if target_device == -1 else target_device

    def joined(*parts: Tensor | None) -> Tensor | None:
        tensors = [(part if part.ndim else part[None]).to(place) for part in parts if part is not None]
        return _core.cat(tensors, dim) if tensors else None

    return _pytree.tree_map(joined, *outputs)
