"""Backward passes."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor

Tensors = Tensor | Sequence[Tensor]
Gradients = Tensor | Sequence[Tensor | None] | None


def _as_tuple(tensors: Any) -> tuple[Any, ...]:
    """A GradientEdge becomes a tensor with its history."""
    if isinstance(tensors, Tensor) or hasattr(tensors, "_as_tensor"):
        tensors = (tensors,)
    return tuple(x._as_tensor() if isinstance(x, tuple) else x for x in (() if tensors is None else tensors))  # type: ignore[attr-defined]


class Pass:
    """What hooks can know of a backward pass, and leave with it."""

    def __init__(self, selective: bool, outer: Pass | None) -> None:
        self.number = next(_numbers)
        self.selective = selective  # it was asked for the gradients of certain inputs alone
        self.outermost: Pass | None = outer and (outer.outermost or outer)
        self.endings: list[Callable[[], object]] = []  # are called when it has succeeded
        self.notes: dict[object, Any] = {}


class _ThisThread(threading.local):
    running: Pass | None = None


_this_thread, _numbers = _ThisThread(), itertools.count()


def current() -> Pass:
    """The innermost backward pass that this thread is in."""
    if _this_thread.running is None:
        raise RuntimeError("this can only be called during a backward pass")
    return _this_thread.running


def _after_backward(callback: Callable[[], object]) -> None:
    """For a hook: has `callback` run when this thread's outermost backward pass has succeeded."""
    (current().outermost or current()).endings.append(callback)


def _run(
    outputs: Tensors, seeds: Gradients, inputs: Tensors | None, retain: bool | None, create: bool, accumulate: bool
) -> tuple[Tensor | None, ...]:
    roots, targets = _as_tuple(outputs), _as_tuple(inputs)
    if inputs is not None and not targets:
        raise RuntimeError("the list of inputs is empty")
    given = (None,) * len(roots) if seeds is None else _as_tuple(seeds)
    outer = _this_thread.running
    own = _this_thread.running = Pass(bool(targets), outer)
    try:
        grads = _C._run_backward(roots, given, targets, create if retain is None else retain, create, accumulate)
        for callback in own.endings:
            callback()
    finally:
        _this_thread.running = outer
    return grads


def _run_for_each(outputs: Tensors, seeds: Gradients, *options: Any) -> tuple[Tensor | None, ...]:
    """As _run(), for each slice of the seeds."""
    from tallow.autograd._mapping import vmap

    given = _as_tuple(seeds)
    if not given or any(seed is None for seed in given):
        raise RuntimeError("grad(): is_grads_batched=True needs a batch in grad_outputs for each output")

    def found(*each: Tensor) -> dict[int, Tensor]:
        return {i: gradient for i, gradient in enumerate(_run(outputs, each, *options)) if gradient is not None}

    return tuple(map(vmap(found, randomness="same")(*given).get, range(len(options[0]))))


def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Gradients = None,
    inputs: Tensors | None = None,
) -> None:
    """Adds the gradients of the tensors to the `grad` of the leaves that they depend on, or only of `inputs`."""
    _run(tensors, grad_variables if grad_tensors is None else grad_tensors, inputs, retain_graph, create_graph, True)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """Returns the gradients of the outputs with respect to the inputs, and leaves every `grad` as it is.

    With `is_grads_batched`, `grad_outputs` and the results have one more dimension in front.
    """
    if not only_inputs:
        raise NotImplementedError("grad(): only_inputs=False is not supported")
    if materialize_grads and allow_unused is False:
        raise ValueError("grad(): materialize_grads=True cannot go with allow_unused=False")
    targets = _as_tuple(inputs)
    run = _run_for_each if is_grads_batched else _run
    grads = list(run(outputs, grad_outputs, targets, retain_graph, create_graph, False))
    for i, target in enumerate(targets):
        if grads[i] is None and materialize_grads:
            grads[i] = _C.zeros_like(target, requires_grad=create_graph)
        elif grads[i] is None and not allow_unused:
            raise RuntimeError(
                f"grad(): input {i} appears to not have been used in the graph; allow_unused=True permits that"
            )
    return tuple(grads)  # type: ignore[arg-type]
