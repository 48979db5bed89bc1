"""Derivatives of functions. All share the one graph: a result keeps a history only if it reaches an older leaf."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tallow import _C, autograd, compiler
from tallow._C import Tensor
from tallow._core.levels import running, unmapped
from tallow.autograd import forward_ad
from tallow.utils import _pytree

Function = Callable[..., Any]
Places = int | tuple[int, ...]


@contextlib.contextmanager
def _differentiating() -> Iterator[None]:
    running.derivatives += 1
    try:
        yield
    finally:
        running.derivatives -= 1


def flat_tensors(nest: Any, what: str) -> tuple[list[Tensor], _pytree.TreeSpec]:
    """The leaves of a nest, which must be tensors, and its shape."""
    values, spec = _pytree.tree_flatten(nest)
    for value in values:
        if not isinstance(value, Tensor):
            raise RuntimeError(f"expected {what} to hold only Tensors, got {type(value).__name__}")
    if not values:
        raise RuntimeError(f"expected {what} to hold a Tensor, got {nest!r}")
    return values, spec


def _like(nest: Any, spec: _pytree.TreeSpec, what: str, model: str) -> list[Tensor]:
    values, own = flat_tensors(nest, what)
    if own != spec:
        raise RuntimeError(f"expected {what} to have the same structure as {model}: {own} is not {spec}")
    return values


def _split_aux(result: Any, has_aux: bool) -> tuple[Any, Any]:
    if has_aux and not (isinstance(result, tuple) and len(result) == 2):
        raise RuntimeError("with has_aux=True, the output of the function should be a tuple: (output, aux)")
    return result if has_aux else (result, None)


def of_some(func: Function, argnums: Places, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Function, Any]:
    """`func` as a function of one argument, which holds those at `argnums`; and that argument."""
    places = argnums if isinstance(argnums, tuple) else (argnums,)
    if not places or not all(isinstance(place, int) for place in places):
        raise RuntimeError(f"argnums must be an int or a non-empty tuple of ints, got {argnums!r}")
    if not all(-len(args) <= place < len(args) for place in places):
        raise RuntimeError(f"got argnums={argnums}, but only {len(args)} positional inputs")
    places = tuple(place % len(args) for place in places)
    if len(set(places)) < len(places):
        raise RuntimeError(f"the elements of argnums must be unique, got {argnums}")

    def partial(chosen: Any) -> Any:
        given = dict(zip(places, chosen if isinstance(argnums, tuple) else (chosen,)))
        return func(*(given.get(place, arg) for place, arg in enumerate(args)), **kwargs)

    return partial, tuple(args[place] for place in places) if isinstance(argnums, tuple) else args[places[0]]


class _Tape:
    """One recorded call of a function."""

    def __init__(self, func: Function, primals: tuple[Any, ...], has_aux: bool) -> None:
        values, self.input_spec = flat_tensors(primals, "the inputs")
        self.first_node = _C._next_node_number()
        with autograd.enable_grad(), _differentiating():
            self.inputs = [_C._pass_through(x).requires_grad_() for x in values]
            self.result, aux = _split_aux(func(*_pytree.tree_unflatten(self.inputs, self.input_spec)), has_aux)
        self.outputs, self.output_spec = flat_tensors(self.result, "the function's output")
        self.aux = self.seen_from_outside(aux)

    def _is_watched(self, tensor: Tensor) -> bool:
        return _C.is_grad_enabled() and _C._oldest_leaf(tensor) < self.first_node

    def seen_from_outside(self, nest: Any) -> Any:
        """Drops each history that only the tape could use."""

        def settle(tensor: Tensor) -> Tensor:
            if not tensor.requires_grad or self._is_watched(tensor):
                return tensor
            with autograd.no_grad():
                return _C._pass_through(tensor)

        return _pytree.tree_map_only(Tensor, settle, nest)

    def pull_back(self, seeds: Sequence[Tensor], retain: bool, create: bool | None) -> Any:
        """The gradients of the inputs, from those of the outputs."""
        live = [(y, seed) for y, seed in zip(self.outputs, seeds) if _C._takes_grad(y)]
        if create is None:
            create = _C.is_grad_enabled() and any(self._is_watched(y) or _C._takes_grad(seed) for y, seed in live)
        found: Sequence[Tensor | None] = [None] * len(self.inputs)
        if live:
            roots, given = zip(*live)
            with _differentiating():
                found = autograd.grad(roots, self.inputs, given, retain or create, create, allow_unused=True)
        grads = [_C.zeros_like(x) if each is None else each for x, each in zip(self.inputs, found)]
        return _pytree.tree_unflatten(grads, self.input_spec)


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    """The function's result, and a function that multiplies a nest like that result by the Jacobian.

    With `has_aux`, here and below, `func` returns a pair, whose second is passed on last and not differentiated.
    """
    tape = _Tape(func, primals, has_aux)
    if not all(y.is_floating_point() or y.is_complex() for y in tape.outputs):
        raise RuntimeError("vjp: all outputs of the function must be floating-point or complex Tensors")

    def pull_back(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        seeds = _like(cotangents, tape.output_spec, "the cotangents", "the function's output")
        return tape.pull_back(seeds, retain_graph, create_graph)

    result = tape.seen_from_outside(tape.result)
    return (result, pull_back, tape.aux) if has_aux else (result, pull_back)


def grad_and_value(func: Function, argnums: Places = 0, has_aux: bool = False) -> Function:
    """A function that gives the gradient of `func` by the arguments at `argnums`, and its one number."""

    @functools.wraps(func, updated=())
    def both(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = of_some(func, argnums, args, kwargs)
        tape = _Tape(partial, (chosen,), has_aux)
        if not isinstance(tape.result, Tensor) or tape.result.ndim != 0:
            got = tuple(tape.result.shape) if isinstance(tape.result, Tensor) else type(tape.result).__name__
            raise RuntimeError(f"grad: expected the function to return a scalar Tensor, got {got}; see vjp and jacrev")
        if tape.result.is_complex():
            raise RuntimeError("grad: expected the function to return a real number, got a complex one")
        (gradient,) = tape.pull_back([_C.ones_like(tape.result)], False, None)
        value = tape.seen_from_outside(tape.result)
        return gradient, (value, tape.aux) if has_aux else value

    return both


def grad(func: Function, argnums: Places = 0, has_aux: bool = False) -> Function:
    """A function that gives the gradient of `func`, which returns one number, by the arguments at `argnums`."""
    both = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        found, value = both(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return gradient


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> Any:
    """The function's result, and its Jacobian times the tangents. If `strict`, each output must depend on them."""
    if not isinstance(primals, tuple):
        raise RuntimeError("jvp: expected primals to be a tuple, such as (x,)")
    values, spec = flat_tensors(primals, "the primals")
    directions = _like(tangents, spec, "the tangents", "the primals")
    with forward_ad.dual_level(), _differentiating():
        duals = list(map(forward_ad.make_dual, values, directions))
        result, aux = _split_aux(func(*_pytree.tree_unflatten(duals, spec)), has_aux)
        outputs, shape = flat_tensors(result, "the function's output")
        pairs = list(map(forward_ad.unpack_dual, outputs))
    if strict and any(tangent is None for _, tangent in pairs):
        raise RuntimeError("jvp: an output is independent of the inputs, which strict=True forbids")
    slopes = [_C.zeros_like(y) if tangent is None else tangent for y, tangent in pairs]
    answer = _pytree.tree_unflatten([y for y, _ in pairs], shape), _pytree.tree_unflatten(slopes, shape)
    return (*answer, aux) if has_aux else answer


def linearize(func: Function, *primals: Any) -> tuple[Any, Function]:
    """The function's result, and a function that does jvp() at that point without running `func` again."""
    result, pull_back = vjp(func, *primals)
    push_forward = vjp(pull_back, _pytree.tree_map(_C.zeros_like, result))[1]
    return result, lambda *tangents: push_forward(tangents)[0]


def debug_unwrap(tensor: Tensor, *, recurse: bool = True) -> Tensor:
    """For a look inside vmap: all that a tensor stands for, stacked for every level or for the innermost."""
    return unmapped(tensor, recurse)


def functionalize(func: Function, *, remove: str = "mutations") -> Function:
    """A function with the effects of `func`, whose results are no views if "mutations_and_views" are removed.

    Every transform takes writes in place as they are, so they stay. Only a trace could tell, and so that is refused.
    """
    if remove not in ("mutations", "mutations_and_views"):
        raise RuntimeError(f"functionalize: remove must be 'mutations' or 'mutations_and_views', got {remove!r}")

    @functools.wraps(func, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        if compiler._is_active("record") or compiler._is_active("fx"):
            raise NotImplementedError("functionalize: Tallow does not remove writes from a trace")
        result = func(*args, **kwargs)
        return result if remove == "mutations" else _pytree.tree_map_only(Tensor, Tensor.clone, result)

    return call
