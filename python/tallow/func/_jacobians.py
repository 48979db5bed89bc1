"""Whole Jacobians: a product with each unit vector, all at once under vmap."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.autograd._mapping import vmap
from tallow.func._derivatives import Function, Places, flat_tensors, jvp, of_some, vjp
from tallow.utils import _pytree


def _real(nest: Any, what: str) -> tuple[list[Tensor], _pytree.TreeSpec]:
    tensors, spec = flat_tensors(nest, what)
    if any(tensor.is_complex() for tensor in tensors):
        raise RuntimeError(f"expected {what} of a Jacobian to be real, got a complex tensor")
    return tensors, spec


def _unit_vectors(tensors: Sequence[Tensor], start: int, stop: int) -> list[Tensor]:
    """Those rows of the identity over all the tensors' elements, cut into a batch like each tensor."""
    batches, offset = [], 0
    for x in tensors:
        rows, columns = _C.arange(start, stop, device=x.device), _C.arange(x.numel(), device=x.device) + offset
        batches.append((rows[:, None] == columns).to(x.dtype).view(stop - start, *x.shape))
        offset += x.numel()
    return batches


def _nested(blocks: Sequence[Sequence[Tensor]], outer: _pytree.TreeSpec, inner: _pytree.TreeSpec) -> Any:
    return _pytree.tree_unflatten([_pytree.tree_unflatten(row, inner) for row in blocks], outer)


def _joined(chunks: Iterator[list[Tensor]], count: int, in_place: bool) -> list[Tensor]:
    """Each input's rows. To fill them `in_place` holds only one chunk at a time."""
    if not in_place:
        return [parts[0] if len(parts) == 1 else _C.cat(parts) for parts in zip(*chunks)]
    start, wholes = 0, None
    for parts in chunks:
        wholes = wholes or [part.new_empty(count, *part.shape[1:]) for part in parts]
        for whole, part in zip(wholes, parts):
            whole[start : start + len(part)] = part
        start += len(parts[0])
    return wholes or []


def jacrev(
    func: Function,
    argnums: Places = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
    _preallocate_and_copy: bool = False,
) -> Function:
    """A function that gives the Jacobian of `func` by backward passes, `chunk_size` rows at a time.

    It is a nest like the output, of nests like the arguments at `argnums`, of tensors with both their shapes.
    Chunks of one row need no vmap, and so serve gradients that it refuses.
    """
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: chunk_size should be None or greater than 0, got {chunk_size}")

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = of_some(func, argnums, args, kwargs)
        inputs, input_spec = _real(chosen, "the inputs")
        result, pull_back, *aux = vjp(partial, chosen, has_aux=has_aux)
        outputs, output_spec = _real(result, "the outputs")
        sizes = [y.numel() for y in outputs]
        count = sum(sizes)
        step = chunk_size or count or 1

        def chunk(start: int) -> list[Tensor]:
            seeds = _unit_vectors(outputs, start, min(start + step, count))
            if chunk_size != 1 or not count:
                return _pytree.tree_leaves(vmap(pull_back)(_pytree.tree_unflatten(seeds, output_spec)))
            row = pull_back(_pytree.tree_unflatten([seed[0] for seed in seeds], output_spec))
            return [part[None] for part in _pytree.tree_leaves(row)]

        wholes = _joined(map(chunk, range(0, count or 1, step)), count, _preallocate_and_copy)
        columns = [whole.split(sizes) for whole in wholes]
        blocks = [[c[i].reshape(y.shape + x.shape) for c, x in zip(columns, inputs)] for i, y in enumerate(outputs)]
        answer = _nested(blocks, output_spec, input_spec)
        return (answer, *aux) if has_aux else answer

    return jacobian


def jacfwd(func: Function, argnums: Places = 0, has_aux: bool = False, *, randomness: str = "error") -> Function:
    """As jacrev(), by forward mode, which is quicker where there are fewer inputs than outputs."""

    @functools.wraps(func, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = of_some(func, argnums, args, kwargs)
        inputs, input_spec = _real(chosen, "the inputs")
        sizes = [x.numel() for x in inputs]

        def push_forward(tangents: Any) -> Any:
            return jvp(partial, (chosen,), (tangents,), has_aux=has_aux)[1:]

        basis = _pytree.tree_unflatten(_unit_vectors(inputs, 0, sum(sizes)), input_spec)
        slopes, *aux = vmap(push_forward, randomness=randomness)(basis)
        rows, output_spec = _real(slopes, "the outputs")
        blocks = [
            [part.reshape(row.shape[1:] + x.shape) for part, x in zip(row.movedim(0, -1).split(sizes, -1), inputs)]
            for row in rows
        ]
        answer = _nested(blocks, output_spec, input_spec)
        return (answer, _pytree.tree_map(lambda copies: copies[0], aux[0])) if has_aux else answer

    return jacobian


def hessian(func: Function, argnums: Places = 0) -> Function:
    """A function that gives the second derivatives of `func`, by forward mode over backward passes."""
    return jacfwd(jacrev(func, argnums), argnums)
