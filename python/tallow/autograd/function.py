"""Functions whose gradient the user writes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._core import entrance
from tallow.autograd.grad_mode import no_grad


def _tensors_only(values: tuple[Any, ...]) -> tuple[Tensor | None, ...]:
    return tuple(value if isinstance(value, Tensor) else None for value in values)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def _dressed_as(old: Tensor, new: Tensor) -> Tensor:
    """The tensor that takes an output's place in the graph takes its class and its attributes too."""
    if type(new) is not type(old):
        new.__class__ = type(old)
        vars(new).update(vars(old))
    return new


class FunctionCtx:
    """Carries what a Function's forward leaves for its backward."""

    needs_input_grad: tuple[bool, ...]
    _function: type[Function]
    _outputs: list[tuple[Any, ...] | None]  # the shape, dtype and device of each that is a tensor
    _node: object = None  # only during backward: the node owns this object, and must not be owned by it
    _to_save: tuple[Tensor | None, ...] = ()
    _for_forward: tuple[Tensor | None, ...] = ()
    _saved_count = 0
    _dirty: tuple[Tensor, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()
    _materialize = True

    @functools.cached_property
    def metadata(self) -> dict[Any, Any]:
        """A dictionary for the program's own use."""
        return {}

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for backward, which fails if one has been written in between."""
        if not all(tensor is None or isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError("save_for_backward() takes only tensors and None; keep other values as attributes")
        self._to_save, self._saved_count = tensors, len(tensors)

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for jvp."""
        if not all(tensor is None or isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError("save_for_forward() takes only tensors and None; keep other values as attributes")
        self._for_forward = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What save_for_backward() was given, or in jvp save_for_forward()."""
        return self._to_save if self._node is None else self._unpack(self._node)

    saved_variables = saved_tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Says that forward has written these inputs in place."""
        self._dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Says that these outputs have no gradient."""
        self._non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Says whether an output that got no gradient gives backward zeros, as at first, or None."""
        self._materialize = value

    def _unpack(self, node: object) -> tuple[Tensor | None, ...]:
        return tuple(_C._saved(node, i) for i in range(self._saved_count))

    def _run_backward(self, node: object, grads: tuple[Tensor | None, ...], needs: bytes) -> tuple[Any, ...]:
        if self._materialize:
            grads = tuple(
                _C.zeros(kind[0], dtype=kind[1], device=kind[2]) if grad is None and kind else grad
                for grad, kind in zip(grads, self._outputs)
            )
        outer, self._node = self._node, node
        try:
            function = self._function
            results = (function.backward if function.vjp is Function.vjp else function.vjp)(self, *grads)
        finally:
            self._node = outer
        results = results if isinstance(results, tuple) else (results,)
        if len(results) < len(needs) or any(result is not None for result in results[len(needs) :]):
            raise RuntimeError(
                f"{self._function.__name__}.backward returned an incorrect number of gradients: "
                f"{len(results)} for {len(needs)} inputs"
            )
        return results

    def _push_tangents(self, args: tuple[Any, ...], outputs: tuple[Any, ...], level: int) -> None:
        """Gives the outputs their tangents of one level. Those that cannot have one are None."""
        tangents = [_C._unpack_dual(x, level)[1] if isinstance(x, Tensor) else None for x in args]
        if all(tangent is None for tangent in tangents):
            return
        if self._materialize:
            tangents = [_C.zeros_like(x) if t is None and _is_inexact(x) else t for x, t in zip(args, tangents)]
        results = self._function.jvp(self, *tangents)
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(outputs):
            raise RuntimeError(f"{self._function.__name__}.jvp gave {len(results)} tangents for {len(outputs)} outputs")
        for output, tangent in zip(outputs, results):
            if output is not None and tangent is not None:
                _C._set_tangent(output, tangent, level)


class Function:
    """The base of an op with a gradient of its own: define static forward and backward, and call apply."""

    generate_vmap_rule = False  # vmap goes through the ops of any forward that has no rule

    @staticmethod
    def forward(*args: Any, **keywords: Any) -> Any:
        """Computes the outputs. It takes a context first, unless the class defines setup_context."""
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Fills in the context, for a forward that does not take one."""
        raise NotImplementedError("this Function does not define setup_context")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Gives a gradient, or None, for each input from those of the outputs."""
        raise NotImplementedError("a Function must define backward to be differentiated")

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Gives a tangent for each output from those of the inputs."""
        raise NotImplementedError("a Function must implement the jvp function to be used with forward mode")

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Gives `(output, out_dims)` for whole batches. It is for a forward that is not made of ops alone."""
        raise NotImplementedError("this Function does not define vmap")

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise RuntimeError(f"a Function is not called as an instance; use {type(self).__name__}.apply(...)")

    @classmethod
    def apply(cls, *args: Any, **keywords: Any) -> Any:
        """Runs forward, and records backward as its gradient."""
        if _C._is_watched() and _is_recorded_whole(args, keywords):
            return entrance.offer(cls.apply, (), args, keywords, False)
        takes_context = cls.setup_context is Function.setup_context
        if keywords or not takes_context:
            args = _positional(cls.forward, takes_context, args, keywords)
        if cls.vmap is not Function.vmap:
            from tallow.autograd._mapping import by_own_rule

            is_mapped, result = by_own_rule(cls.vmap, args)
            if is_mapped:
                return result
        ctx, levels = FunctionCtx(), _C._set_forward_levels(0)
        ctx._function = cls
        try:
            return cls._record(ctx, takes_context, args, levels)
        finally:
            ctx._to_save = ctx._for_forward = ()
            _C._set_forward_levels(levels)

    @classmethod
    def _record(cls, ctx: FunctionCtx, takes_context: bool, args: tuple[Any, ...], levels: int) -> Any:
        inputs = _tensors_only(args)
        ctx.needs_input_grad = tuple(tensor is not None and tensor.requires_grad for tensor in inputs)
        with no_grad():
            result = cls.forward(ctx, *args) if takes_context else cls.forward(*args)
            if not takes_context:
                cls.setup_context(ctx, args, result)

        values = result if isinstance(result, tuple) else (result,)
        tensors = _tensors_only(values)
        ctx._outputs = [None if t is None else (t.shape, t.dtype, t.device) for t in tensors]
        constant = set(map(id, ctx._non_differentiable))
        outputs = tuple(None if id(tensor) in constant else tensor for tensor in tensors)
        dirty, saved = ctx._dirty, ctx._to_save
        ctx._dirty = ctx._to_save = ctx._non_differentiable = ()
        recorded = _C._record_function(cls.__name__, ctx, inputs, outputs, dirty, saved)
        if levels:
            recorded = _with_tangents(ctx, args, outputs, recorded, dirty, levels)
        values = tuple(
            _dressed_as(old, new) if new is not None else old.detach() if id(old) in constant else old
            for old, new in zip(values, recorded)
        )
        return values if isinstance(result, tuple) else values[0]


class InplaceFunction(Function):
    """An old base class, which adds only a flag."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


def _with_tangents(
    ctx: FunctionCtx, args: tuple[Any, ...], outputs: Any, recorded: Any, dirty: tuple[Tensor, ...], levels: int
) -> tuple[Tensor | None, ...]:
    """The recorded outputs. While jvp runs for one level, those outside it are on, so that they differentiate it."""
    written = set(map(id, dirty))
    fresh = tuple(
        y.detach() if y is not None and not _C._takes_grad(y) and id(y) not in written else y for y in recorded
    )
    renamed = {id(old): new for old, new in zip(outputs, fresh) if not any(old is x for x in args)}
    ctx._to_save = tuple(renamed.get(id(tensor), tensor) for tensor in ctx._for_forward)
    inexact = tuple(y if _is_inexact(y) else None for y in fresh)
    for level in range(levels.bit_length()):
        _C._set_forward_levels(levels & ((1 << level) - 1))
        if levels >> level & 1:
            ctx._push_tangents(args, inexact, level)
    return fresh


def _is_recorded_whole(args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Whether a tracer takes this call as one op. It cannot if a function among the arguments may hide tensors."""
    is_wanted = any(getattr(mode, "takes_functions", False) for mode in entrance.open_modes()[-1:])
    return is_wanted and not any(map(callable, (*args, *keywords.values())))


def _positional(
    forward: Callable[..., Any], takes_context: bool, args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, ...]:
    import inspect

    bound = inspect.signature(forward).bind(*[None] * takes_context, *args, **keywords)
    bound.apply_defaults()
    if bound.kwargs:
        raise NotImplementedError(
            f"a Function's forward cannot have keyword-only parameters, such as {next(iter(bound.kwargs))!r}"
        )
    return bound.args[takes_context:]


class _Refuses(Function):
    @staticmethod
    def forward(ctx: Any, count: int, *tensors: Any) -> Any:
        return tensors[:count]

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError("a Function that is marked once_differentiable cannot be differentiated twice")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a backward that is not written in differentiable ops, so that a second derivative is an error."""

    @functools.wraps(backward)
    def guarded(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            results = backward(ctx, *grads)
        results = results if isinstance(results, tuple) else (results,)
        return _Refuses.apply(len(results), *results, *grads) if _C.is_grad_enabled() else results

    return guarded
