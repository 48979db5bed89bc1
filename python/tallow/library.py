"""Named ops written in Python. There is no dispatcher: an op is its function, and the gradient registered for it."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from tallow import _core, _unbuilt, autograd, utils
from tallow._C import Tensor

_Function = Callable[..., Any]
_ops: dict[str, CustomOpDef] = {}


class _Call(autograd.Function):
    @staticmethod
    def forward(ctx: Any, op: CustomOpDef, keywords: dict[str, Any], *inputs: Any) -> Any:
        output, ctx._op = op._function(*inputs, **keywords), op
        ctx.needs_input_grad = ctx.needs_input_grad[2:]
        if op._setup_context:
            op._setup_context(ctx, inputs, output=output, **({"keyword_only_inputs": keywords} if keywords else {}))
        return output

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if not ctx._op._backward:
            raise RuntimeError(f"{ctx._op._name} has no gradient: give it one with register_autograd")
        results = ctx._op._backward(ctx, *grads)
        return None, None, *(results if isinstance(results, tuple) else [results])


class CustomOpDef:
    """An op that `custom_op` made."""

    def __init__(self, name: str, function: _Function, mutates: bool, device_types: list[str]) -> None:
        functools.update_wrapper(self, function)
        self._name, self._function, self._mutates, self._device_types = name, function, mutates, device_types
        self._signature = inspect.signature(function)
        self._backward: _Function | None = None
        self._setup_context: _Function | None = None
        self.default = self

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        bound = self._signature.bind(*args, **keywords)
        bound.apply_defaults()
        values = bound.arguments.values()
        tensors = [value for value in utils._pytree.tree_leaves(list(values)) if isinstance(value, Tensor)]
        if tensors and self._device_types and tensors[0].device.type not in self._device_types:
            raise NotImplementedError(f"{self._name} has no implementation for {tensors[0].device.type}")
        tracked = [tensor for tensor in tensors if tensor.requires_grad and _core.is_grad_enabled()]
        if tracked and (self._mutates or any(all(tensor is not arg for arg in bound.args) for tensor in tracked)):
            raise NotImplementedError(f"{self._name}: gradients of ops that mutate, or take lists, are not built")
        return _Call.apply(self, bound.kwargs, *bound.args) if tracked else self._function(*args, **keywords)

    def register_fake(self, function: _Function) -> _Function:
        """Takes a rule for shapes, which only a compiler would use."""
        return function

    def register_autograd(self, backward: _Function, *, setup_context: _Function | None = None) -> None:
        """Gives the op its gradient, written as for a `Function`."""
        self._backward, self._setup_context = backward, setup_context


def custom_op(
    name: str,
    fn: _Function | None = None,
    *,
    mutates_args: str | Iterable[str],
    device_types: str | Iterable[str] | None = None,
    schema: str | None = None,
) -> Any:
    """Makes a function the op "space::name", also found as `ops.space.name`. A schema only informs a compiler."""
    if fn is None:
        return functools.partial(custom_op, name, mutates_args=mutates_args, device_types=device_types)
    space, _, short = name.partition("::")
    if not short:
        raise ValueError(f"custom_op: a name must have the form 'space::name', not {name!r}")
    devices = [device_types] if isinstance(device_types, str) else list(device_types or ())
    _ops[name] = CustomOpDef(name, fn, bool(mutates_args), devices)
    setattr(getattr(importlib.import_module("tallow.ops"), space), short, _ops[name])
    return _ops[name]


def _find(op: str | CustomOpDef) -> CustomOpDef:
    if isinstance(op, str) and op not in _ops:
        raise RuntimeError(f"there is no op {op!r}: only those of custom_op can be named")
    return _ops[op] if isinstance(op, str) else op


def register_fake(op: str | CustomOpDef, func: _Function | None = None) -> _Function:
    """Takes a rule for an op's shapes, which only a compiler would use."""
    return func or _find(op).register_fake


def register_autograd(op: str | CustomOpDef, backward: _Function, *, setup_context: _Function | None = None) -> None:
    """Gives an op its gradient, written as for a `Function`."""
    _find(op).register_autograd(backward, setup_context=setup_context)


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
