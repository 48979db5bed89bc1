"""Rules for indexing, gathering and scattering."""

from __future__ import annotations

from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow.onnx._table import LAST, OPSET, RULES, Op, axis, rule, typed


def _is_mask(item: Any) -> bool:
    return isinstance(item, Tensor) and item.dtype in (_core.bool, _core.uint8)


def _spelt_out(input: Tensor, index: Any) -> list[Any]:
    """An index with positions in place of masks, and slices in place of `...`."""
    items: list[Any] = []
    for item in Tensor._index_items(index):
        if type(item) is bool or (_is_mask(item) and item.ndim == 0):
            raise NotImplementedError("with a single truth value as an index")
        items += _C.where(item) if _is_mask(item) else [item]
    spare = input.ndim - sum(item is not None and item is not ... for item in items)
    return [each for item in items for each in ([slice(None)] * spare if item is ... else [item])]


def _gather_at(source: Any, rank: int, indices: dict[int, Tensor]) -> Op:
    """Picks by tensors of positions, one for each of some dimensions."""
    dims, others = list(indices), [dim for dim in range(rank) if dim not in indices]
    if len(dims) == 1:
        return Op("Gather", source, indices[dims[0]], axis=dims[0])
    zeros = sum((index * 0 for index in indices.values()), start=typed(0, _core.int64))
    places = _C.stack([index + zeros for index in indices.values()], -1)
    picked = Op("GatherND", Op("Transpose", source, perm=dims + others), places)
    if dims[-1] - dims[0] >= len(dims):  # dimensions that are apart give theirs at the front
        return picked
    rest = list(range(zeros.ndim, zeros.ndim + len(others)))
    return Op("Transpose", picked, perm=[*rest[: dims[0]], *range(zeros.ndim), *rest[dims[0] :]])


@rule("__getitem__")
def _getitem(input: Tensor, index: Any) -> Any:
    result: Any = input
    dim, rank, indices = 0, input.ndim, {}
    for item in _spelt_out(input, index):
        if item is None:
            result, rank = Op("Unsqueeze", result, axes=[dim]), rank + 1
        elif isinstance(item, slice):
            given = item.start, item.stop, item.step
            if any(value is not None for value in given):
                start, stop, step = ([usual if value is None else value] for value, usual in zip(given, (0, LAST, 1)))
                result = Op("Slice", result, start, stop, [dim], step)
        elif isinstance(item, Tensor) and item.ndim:
            indices[dim] = item.long().to(input.device)
        else:
            result, rank = Op("Gather", result, item.long() if isinstance(item, Tensor) else item, axis=dim), rank - 1
            continue
        dim += 1
    return _gather_at(result, rank, indices) if indices else result


def places_of(tensor: Tensor) -> Tensor:
    """For each element, its position in the flattened tensor."""
    return _C.arange(tensor.numel(), device=tensor.device).reshape(tensor.shape)


def put(tensor: Tensor, places: Tensor, values: Any, **how: Any) -> Op:
    """A tensor with values at some of its `places_of`."""
    spread = Op("Reshape", Op("Expand", values, Op("Shape", places)), [-1])
    return Op(
        "Reshape", Op("ScatterElements", tensor.reshape(-1), places.reshape(-1), spread, **how), Op("Shape", tensor)
    )


@rule("__setitem__")
def _setitem(input: Tensor, index: Any, value: Any) -> Any:
    value = typed(value, input.dtype)
    if _is_mask(index) and value.ndim == 0:
        return _C.where(index.bool()[(..., *[None] * (input.ndim - index.ndim))], value, input)
    return put(input, places_of(input)[index], value)


@rule("index_put")
def _index_put(input: Tensor, indices: Any, values: Tensor, accumulate: bool) -> Op:
    index = tuple(slice(None) if item is None else item for item in indices)
    return put(input, places_of(input)[index], values, **{"reduction": "add"} if accumulate else {})


@rule("scatter")
def _scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, value: Any = None, reduce: str | None = None
) -> Op:
    source = typed(value if src is None else src, input.dtype)
    source = source[tuple(slice(size) for size in index.shape)] if source.ndim else source.expand_as(index)
    how: dict[str, Any] = {"reduction": reduce.replace("multiply", "mul")} if reduce else {}
    return Op("ScatterElements", input, index, source, axis=int(dim), **how)


@rule("scatter_reduce")
def _scatter_reduce(input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool) -> Op:
    kind = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}.get(reduce)
    if kind is None or (kind in ("max", "min") and OPSET.get() < 18):
        raise NotImplementedError(f"with reduce={reduce!r}")
    start = input if include_self else input.scatter(dim, index, {"add": 0, "mul": 1}.get(kind, src))
    return _scatter(start, dim, index, src, reduce=kind)


def _along(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return places_of(input).index_select(dim, index)


@rule("take_along_dim")
def _take_along_dim(input: Tensor, indices: Tensor, dim: int | None) -> Tensor:
    if dim is None:
        return input.take(indices).flatten()
    zeros = _C.zeros_like(input, dtype=indices.dtype).narrow(dim, 0, 1) + indices.narrow(dim, 0, 1) * 0
    return (input + zeros).gather(dim, indices + zeros)


@rule("masked_scatter")
def _masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Op:
    places = places_of(input).masked_select(mask)
    return put(input, places, source.flatten()[: places.size(0)])


@rule("embedding")
def _embedding(input: Tensor, weight: Tensor, max_norm: float | None, **for_gradients: Any) -> Op:
    if max_norm is not None:
        raise NotImplementedError("with max_norm")
    return Op("Gather", weight, input)


RULES.update(
    gather=lambda input, dim, index: Op("GatherElements", input, index, axis=int(dim)),
    index_select=lambda input, dim, index: Op("Gather", input, index.reshape(-1), axis=axis(dim, input)),
    take=lambda input, index: Op("Gather", input.reshape(-1), index),
    argwhere=lambda input: Op("Transpose", Op("NonZero", input != 0), perm=[1, 0]),
    masked_select=lambda input, mask: Op(
        "Compress", Op("Expand", input, Op("Shape", mask)), Op("Reshape", Op("Expand", mask, Op("Shape", input)), [-1])
    ),
    scatter_add=lambda input, dim, index, src: _scatter(input, dim, index, src, reduce="add"),
    index_copy=lambda input, dim, index, source: put(input, _along(input, dim, index), source),
    index_fill=lambda input, dim, index, value: put(input, _along(input, dim, index), typed(value, input.dtype)),
    index_add=lambda input, dim, index, source, alpha: put(
        input, _along(input, dim, index), source if alpha is None else source * alpha, reduction="add"
    ),
)
