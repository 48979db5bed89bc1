"""Trading time for memory: a function's intermediate results are dropped, and worked out again for its gradient."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tallow import _C, _core, autograd
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd import _passes
from tallow.autograd.grad_mode import enable_grad

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "checkpoint",
    "checkpoint_sequential",
    "detach_variable",
    "set_checkpoint_early_stop",
]


class CheckpointError(RuntimeError):
    """A function did something else when it was run again."""


class _Setting:
    """The random streams and the autocast state in which a function first ran."""

    def __init__(self, args: Iterable[Any], keep_random: bool) -> None:
        devices = {_core.device("cpu")} | {x.device for x in args if isinstance(x, Tensor) and x.is_cuda}
        self.generators = [_C._default_generator(device) for device in devices if keep_random]
        self.state = self._read()

    def _read(self) -> tuple[list[Tensor], dict[str, Any]]:
        streams = [_C._generator_get_state(generator) for generator in self.generators]  # type: ignore[arg-type]
        return streams, {kind: _C._autocast_dtype(kind) for kind in ("cpu", "cuda")}

    def _write(self, streams: list[Tensor], dtypes: dict[str, Any]) -> None:
        for generator, stream in zip(self.generators, streams):
            _C._generator_set_state(generator, stream)  # type: ignore[arg-type]
        for kind, dtype in dtypes.items():
            _C._set_autocast(kind, dtype)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = self._read()
        self._write(*self.state)
        try:
            with enable_grad():
                yield
        finally:
            self._write(*present)


def detach_variable(inputs: Iterable[Any]) -> tuple[Any, ...]:
    """The values, with a new leaf in the place of each tensor."""
    return tuple(x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs)


class CheckpointFunction(autograd.Function):
    """The re-entrant form: one node, whose backward runs the function and then a backward pass of its own."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], keep_random: bool, *args: Any) -> Any:
        ctx.function, ctx.setting = function, _Setting(args, keep_random)
        ctx.others = [None if isinstance(x, Tensor) else x for x in args]
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if _passes.current().selective:
            raise RuntimeError("checkpoint: grad() and backward(inputs=...) need use_reentrant=False")
        args = detach_variable(other if x is None else x for x, other in zip(ctx.saved_tensors, ctx.others))
        with ctx.setting.restored():
            result = ctx.function(*args)
        outputs = result if isinstance(result, tuple) else (result,)
        live = [(y, g) for y, g in zip(outputs, grads) if isinstance(y, Tensor) and _C._takes_grad(y)]
        if not live:
            raise RuntimeError("checkpoint: none of the function's outputs requires grad")
        autograd.backward([y for y, _ in live], [g for _, g in live])
        return None, None, *(x.grad if isinstance(x, Tensor) else None for x in args)


class _Enough(Exception):
    """Ends a function that is run again, once it has saved all that is needed."""


class _Overrides(threading.local):
    early_stop: bool | None = None


_overrides = _Overrides()


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Overrides `early_stop` for the checkpoints that are made in the block."""
    before, _overrides.early_stop = _overrides.early_stop, enable
    try:
        yield
    finally:
        _overrides.early_stop = before


class _Replay:
    """The other form: the graph is recorded as usual, but holds numbers in place of the tensors that it saves."""

    def __init__(self, run: functools.partial[Any], setting: _Setting, context: Any, early_stop: bool) -> None:
        self.run, self.setting, self.context, self.early_stop = run, setting, context, early_stop
        self.has_returned = False
        self.versions = [(x, x._version) for x in run.args if isinstance(x, Tensor)]
        self.shapes: list[_core.Size] = []
        self.values: dict[int, Tensor] = {}

    def pack(self, tensor: Tensor) -> _Ticket:
        self.shapes.append(tensor.shape)
        return _Ticket(self, len(self.shapes) - 1)

    def again(self) -> None:
        if any(x._version != version for x, version in self.versions):
            raise CheckpointError("checkpoint: an input of the function has been modified by an inplace operation")
        saved: list[Tensor] = []

        def keep(tensor: Tensor) -> Tensor:
            saved.append(tensor)
            if len(saved) == len(self.shapes) and (self.early_stop or not self.has_returned):
                for each in reversed(saved):  # the op that is saving fails, and would take its results with it
                    _C._compute(each)
                raise _Enough
            return tensor

        hooks = autograd.graph.saved_tensors_hooks(keep, _C.detach)
        with self.setting.restored(), self.context, hooks, contextlib.suppress(_Enough):
            self.run()
        if [tensor.shape for tensor in saved] != self.shapes:
            raise CheckpointError("checkpoint: the function saved different tensors when it was run again")
        self.values = {number: tensor.detach() for number, tensor in enumerate(saved)}
        saved.clear()


class _Ticket:
    """Stands for a saved tensor, which is freed with it."""

    def __init__(self, replay: _Replay, number: int) -> None:
        self.replay, self.number = replay, number

    def redeem(self) -> Tensor:
        if self.number not in self.replay.values:
            self.replay.again()
        return self.replay.values[self.number]

    def __del__(self) -> None:
        self.replay.values.pop(self.number, None)


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Any, Any]] | None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """Calls the function without keeping what its gradient needs, and calls it again for that.

    With `early_stop`, the second call ends at the last op that saves a tensor. The shapes are always checked.
    """
    if debug:
        raise NotImplementedError("checkpoint: Tallow does not have debug=True")
    if use_reentrant is None:
        warn("checkpoint: pass use_reentrant; it is taken as True, which needs an input that requires grad")
    if use_reentrant is None or use_reentrant:
        if kwargs or context_fn:
            raise ValueError("checkpoint: keyword arguments and context_fn need use_reentrant=False")
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    first, second = context_fn() if context_fn else (contextlib.nullcontext(), contextlib.nullcontext())
    setting = _Setting((*args, *kwargs.values()), preserve_rng_state)
    early_stop = early_stop if _overrides.early_stop is None else _overrides.early_stop
    replay = _Replay(functools.partial(function, *args, **kwargs), setting, second, early_stop)
    with first, autograd.graph.saved_tensors_hooks(replay.pack, _Ticket.redeem):
        result = replay.run()
    replay.has_returned = True
    return result


def checkpoint_sequential(
    functions: Iterable[Callable[..., Any]], segments: int, input: Any, use_reentrant: bool | None = None, **kwargs: Any
) -> Any:
    """Runs functions in turn, with a checkpoint() around each segment but the last."""
    steps = list(functions)
    length = len(steps) // segments

    def run(part: list[Callable[..., Any]], x: Any) -> Any:
        return functools.reduce(lambda value, step: step(value), part, x)

    for start in range(0, length * (segments - 1), length):
        input = checkpoint(run, steps[start : start + length], input, use_reentrant=use_reentrant, **kwargs)
    return run(steps[length * (segments - 1) :], input)
