"""Backward passes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor

Tensors = Tensor | Sequence[Tensor]
Gradients = Tensor | Sequence[Tensor | None] | None


def _as_tuple(tensors: Gradients) -> tuple[Tensor | None, ...]:
    return () if tensors is None else (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


_this_thread = threading.local()


def _after_backward(callback: Callable[[], object]) -> None:
    """For a hook: has `callback` run when this thread's outermost backward pass has succeeded."""
    _this_thread.callbacks.append(callback)


def _is_selective() -> bool:
    """Whether the backward pass that this thread is in was asked for the gradients of certain inputs alone."""
    return getattr(_this_thread, "selective", False)


def _run(
    outputs: Tensors, seeds: Gradients, inputs: Tensors | None, retain: bool | None, create: bool, accumulate: bool
) -> tuple[Tensor | None, ...]:
    roots, targets = _as_tuple(outputs), _as_tuple(inputs)
    if inputs is not None and not targets:
        raise RuntimeError("the list of inputs is empty")
    given = (None,) * len(roots) if seeds is None else _as_tuple(seeds)
    outer, own = getattr(_this_thread, "callbacks", None), list[Callable[[], object]]()
    was_selective = _is_selective()
    _this_thread.callbacks, _this_thread.selective = own if outer is None else outer, bool(targets)
    try:
        grads = _C._run_backward(roots, given, targets, create if retain is None else retain, create, accumulate)
        for callback in own:
            callback()
    finally:
        _this_thread.callbacks, _this_thread.selective = outer, was_selective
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
    targets = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs)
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
