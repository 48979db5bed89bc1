"""Jacobians, Hessians and their products with vectors. Each takes one tensor or a tuple, and answers in kind."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow.autograd._mapping import vmap
from tallow.autograd._passes import grad
from tallow.autograd.grad_mode import enable_grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Function = Callable[..., Any]


def _as_tuple(values: Any) -> tuple[Tensor, ...]:
    items = values if isinstance(values, tuple) else (values,)
    if not all(isinstance(item, Tensor) for item in items):
        raise TypeError(f"expected a Tensor or a tuple of Tensors, got {type(values).__name__}")
    return items


def _like(model: Any, items: Sequence[Any], create_graph: bool = True) -> Any:
    kept = tuple(item if create_graph else item.detach() for item in items)
    return kept if isinstance(model, tuple) else kept[0]


def _evaluate(function: _Function, inputs: Any, create_graph: bool) -> tuple[tuple[Tensor, ...], Any]:
    leaves = tuple(
        x.view_as(x) if create_graph and _C._takes_grad(x) else x.detach().requires_grad_() for x in _as_tuple(inputs)
    )
    return leaves, function(*leaves)


def _pull_back(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], seeds: Sequence[Any], create_graph: bool, strict: bool
) -> tuple[Tensor, ...]:
    if len(seeds) != len(outputs):
        raise RuntimeError(f"v must have {len(outputs)} tensors, but has {len(seeds)}")
    live = [(output, seed) for output, seed in zip(outputs, seeds) if _C._takes_grad(output)]
    if strict and len(live) < len(outputs):
        raise RuntimeError("an output does not depend on the inputs, which strict=True forbids")
    if not live:
        return tuple(_C.zeros_like(x) for x in inputs)
    roots, given = zip(*live)
    grads = grad(roots, inputs, given, True, create_graph, allow_unused=True, materialize_grads=not strict)
    if any(grad is None for grad in grads):
        raise RuntimeError("an output does not depend on one of the inputs, which strict=True forbids")
    return grads


def _vectors(v: Any, models: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if v is None and (len(models) != 1 or models[0].numel() != 1):
        raise RuntimeError("v can be left out only where it would have a single element")
    return (_C.ones_like(models[0]),) if v is None else _as_tuple(v)


@enable_grad()
def vjp(func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """The function's result, and v times its Jacobian."""
    leaves, result = _evaluate(func, inputs, create_graph)
    outputs = _as_tuple(result)
    products = _pull_back(outputs, leaves, _vectors(v, outputs), create_graph, strict)
    return _like(result, outputs, create_graph), _like(inputs, products, create_graph)


@enable_grad()
def jvp(func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """The function's result, and its Jacobian times v, which is the gradient of a vjp() by its vector."""
    leaves, result = _evaluate(func, inputs, create_graph)
    outputs = _as_tuple(result)
    seeds = [_C.zeros_like(output, requires_grad=True) for output in outputs]
    products = _pull_back(
        _pull_back(outputs, leaves, seeds, True, strict), seeds, _vectors(v, leaves), create_graph, strict
    )
    return _like(result, outputs, create_graph), _like(result, products, create_graph)


def _rows(y: Tensor, leaves: Sequence[Tensor], create_graph: bool, strict: bool, at_once: bool) -> Sequence[Tensor]:
    if at_once:
        with contextlib.suppress(RuntimeError):  # a hook or a Function may read values; another error comes again
            seeds = _C.eye(len(y), dtype=y.dtype, device=y.device)
            return tuple(vmap(lambda seed: _pull_back([y], leaves, [seed], create_graph, strict))(seeds))
    rows = [_pull_back([element], leaves, [None], create_graph, strict) for element in y]
    return [_C.stack([row[i] for row in rows]) if rows else x.new_empty(0) for i, x in enumerate(leaves)]


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """The derivative of each output element by each input element. `strategy` is a hint, which changes no result.

    `vectorize` finds all the rows in one backward pass, if that can run under vmap.
    """
    leaves, result = _evaluate(func, inputs, create_graph)
    blocks = []
    for output in _as_tuple(result):
        stacked = _rows(output.reshape(-1), leaves, create_graph, strict, vectorize)
        blocks.append(_like(inputs, [t.reshape(output.shape + x.shape) for t, x in zip(stacked, leaves)], create_graph))
    return _like(result, blocks)


def _gradient(func: _Function, inputs: Any, strict: bool, results: list[Tensor]) -> _Function:
    def gradient(*leaves: Tensor) -> Any:
        results.append(func(*leaves))
        if _as_tuple(results[-1])[0] is not results[-1] or results[-1].numel() != 1:
            raise RuntimeError("the function must return a single Tensor with one element")
        return _like(inputs, _pull_back(results[-1:], leaves, [None], True, strict))

    return gradient


def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The second derivatives of a function with one result."""
    return jacobian(
        _gradient(func, inputs, strict, []), inputs, create_graph, strict, vectorize, outer_jacobian_strategy
    )


def vhp(func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """The function's result, and v times its Hessian."""
    results: list[Tensor] = []
    products = vjp(_gradient(func, inputs, strict, results), inputs, v, create_graph, strict)[1]
    return _like(None, results, create_graph), products


def hvp(func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """The function's result, and its Hessian times v."""
    results: list[Tensor] = []
    products = jvp(_gradient(func, inputs, strict, results), inputs, v, create_graph, strict)[1]
    return _like(None, results, create_graph), products
