"""Mapping a function over a batch. The core does each op for every copy, so this only opens and closes levels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tallow import _C, random
from tallow._C import Tensor
from tallow._core.levels import running
from tallow.utils import _pytree

__all__ = ["vmap"]

_RANDOMNESS = ("error", "same", "different")


class VmapInfo(NamedTuple):
    """What a Function's own rule is told of the level that it is called for."""

    batch_size: int
    randomness: str


def are_running() -> bool:
    """Whether this thread is inside vmap or a function of `func` that differentiates."""
    return bool(running.maps or running.derivatives)


def _dims_for(dims: Any, spec: _pytree.TreeSpec, what: str, error: type[Exception] = ValueError) -> list[int | None]:
    flat = _pytree._broadcast_to_and_flatten(dims, spec)
    if flat is None or not all(dim is None or isinstance(dim, int) for dim in flat):
        raise error(f"vmap: {what}={dims!r} is not compatible with the structure {spec}; it holds ints or None")
    return flat


def _batch_size(inputs: Sequence[Any], dims: Sequence[int | None]) -> int:
    sizes: set[int] = set()
    for value, dim in zip(inputs, dims):
        if dim is not None and not isinstance(value, Tensor):
            raise ValueError(f"vmap: got in_dim={dim} for an input of type {type(value).__name__}; give it None")
        if dim is not None and not -value.ndim <= dim < value.ndim:
            raise ValueError(f"vmap: got in_dim={dim} for an input of dimensionality {value.ndim}")
        if dim is not None:
            sizes.add(value.shape[dim])
    if not sizes:
        raise ValueError("vmap: expected at least one Tensor to vmap over")
    if len(sizes) > 1:
        raise ValueError(f"vmap: expected the same size in the mapped dimension of all inputs, got {sorted(sizes)}")
    return sizes.pop()


def _stacked(value: Any, dim: int | None, level: int) -> Any:
    if dim is not None and not isinstance(value, Tensor):
        raise ValueError(f"vmap: the function must only return Tensors, got {type(value).__name__}")
    if dim is None and isinstance(value, Tensor) and _C._is_mapped(value, level):
        raise ValueError("vmap: out_dim is None for a result that differs across the batch")
    return value if dim is None else _C._unmapped(value, dim, level)


def _map(
    call: Callable[[list[Any]], Any], inputs: Sequence[Any], dims: Sequence[int | None], out_dims: Any, info: VmapInfo
) -> tuple[list[Any], list[int | None], _pytree.TreeSpec]:
    level = _C._map_begin(info.batch_size, _RANDOMNESS.index(info.randomness))
    running.maps += ((level, info),)
    try:
        mapped = [x if dim is None else _C._mapped(x, dim, level) for x, dim in zip(inputs, dims)]
        copies = [
            (x, copy, dim, copy._storage_writes()) for x, copy, dim in zip(inputs, mapped, dims) if dim is not None
        ]
        results, spec = _pytree.tree_flatten(call(mapped))
        for x, copy, dim, writes in copies:
            if copy._storage_writes() != writes:
                (x.detach() if x.is_leaf and x.requires_grad else x).copy_(_C._unmapped(copy, dim, level))
        is_wrapped = spec.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1
        places = _dims_for(out_dims[0] if is_wrapped else out_dims, spec, "out_dims")
        return [_stacked(result, dim, level) for result, dim in zip(results, places)], places, spec
    finally:
        running.maps = running.maps[:-1]
        _C._map_end()


def _in_chunks(
    run: Callable[[list[Any], int], Any],
    inputs: Sequence[Any],
    dims: Sequence[int | None],
    size: int,
    chunk: int,
    same: bool,
) -> tuple[list[Any], _pytree.TreeSpec]:
    parts = []
    devices = {x.device for x in inputs if isinstance(x, Tensor) and x.is_cuda}
    for start in range(0, size, chunk):
        count = min(chunk, size - start)
        with random.fork_rng(devices, enabled=same and start + count < size):
            pieces = [x if dim is None else x.narrow(dim, start, count) for x, dim in zip(inputs, dims)]
            results, places, spec = run(pieces, count)
        parts.append(results)
    return [each[0] if dim is None else _C.cat(each, dim) for each, dim in zip(zip(*parts), places)], spec


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """A function that does `func` for each slice of its arguments along `in_dims`, and stacks the results.

    The dims are an int, None for what is not mapped, or a nest of these like the arguments or the results. Keyword
    arguments are not mapped. `randomness` says whether the slices may draw no numbers, the "same" or "different" ones.
    `chunk_size` bounds the memory, by taking so many slices at a time.
    """
    if randomness not in _RANDOMNESS:
        raise RuntimeError(f"vmap: randomness must be one of {_RANDOMNESS}, got {randomness!r}")
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size should be None or greater than 0, got {chunk_size}")

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        inputs, spec = _pytree.tree_flatten(args)
        dims = _dims_for(in_dims, spec, "in_dims")
        size = _batch_size(inputs, dims)

        def call(values: list[Any]) -> Any:
            return func(*_pytree.tree_unflatten(values, spec), **kwargs)

        def run(values: list[Any], count: int) -> Any:
            return _map(call, values, dims, out_dims, VmapInfo(count, randomness))

        if size == 0:  # one slice of zeros tells the shapes
            zeros = [x if dim is None else x.sum(dim, True, dtype=x.dtype) for x, dim in zip(inputs, dims)]
            results, places, shape = run(zeros, 1)
            results = [y if dim is None else y.narrow(dim, 0, 0) for y, dim in zip(results, places)]
        elif chunk_size is None or size <= chunk_size:
            results, _, shape = run(inputs, size)
        else:
            results, shape = _in_chunks(run, inputs, dims, size, chunk_size, randomness == "same")
        return _pytree.tree_unflatten(results, shape)

    return mapped


def by_own_rule(rule: Callable[..., Any], args: tuple[Any, ...]) -> tuple[bool, Any]:
    """Whether an argument is mapped, and if so the result of a Function's `vmap` for the innermost such level."""
    inputs, spec = _pytree.tree_flatten(args)
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    outer = running.maps
    for depth, (level, info) in reversed(list(enumerate(outer))):
        if not any(_C._is_mapped(x, level) for x in tensors):
            continue
        # Each copy may have its own gradient or tangent for a tensor that they share, so that is stacked too.
        dims = [0 if isinstance(x, Tensor) and (_C._is_mapped(x, level) or _C._is_tracked(x)) else None for x in inputs]
        whole = [x if dim is None else _C._unmapped(x, 0, level) for x, dim in zip(inputs, dims)]
        running.maps = outer[:depth]
        try:
            answer = rule(info, _pytree.tree_unflatten(dims, spec), *_pytree.tree_unflatten(whole, spec))
        finally:
            running.maps = outer
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise RuntimeError("a Function's vmap must return two things: the output and its out_dims")
        results, shape = _pytree.tree_flatten(answer[0])
        places = _dims_for(answer[1], shape, "out_dims", RuntimeError)
        mapped = [y if dim is None else _C._mapped(y, dim, level) for y, dim in zip(results, places)]
        return True, _pytree.tree_unflatten(mapped, shape)
    return False, None
