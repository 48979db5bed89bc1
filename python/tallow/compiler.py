"""Hints for a compiler. Tallow fuses as it runs, so each leaves its function as it is."""

from __future__ import annotations

import contextlib
import functools
from _thread import _local
from collections.abc import Callable, Iterator
from typing import Any

from tallow import _core
from tallow._core import entrance

__all__ = ["_assert", "_assert_async", "_check", "_check_with", "compile"]


def _unchanged(function: Any = None, *args: Any, **options: Any) -> Any:
    """Returns its function; called with options alone, it returns a decorator that does."""
    return function if callable(function) or isinstance(function, (property, list, tuple)) else _unchanged


def _never(*about: object) -> bool:
    """Always False: nothing is compiled."""
    return False


class _Thread(_local):
    tracers: tuple[str, ...] = ()


_thread = _Thread()


@contextlib.contextmanager
def _active(tracer: str) -> Iterator[None]:
    """Notes that this thread is inside one of the tracers, so that programs can ask."""
    before = _thread.tracers
    _thread.tracers = (*before, tracer)
    try:
        yield
    finally:
        _thread.tracers = before


def _is_active(tracer: str) -> bool:
    return tracer in _thread.tracers


def is_exporting() -> bool:
    """Whether this thread is inside `export.export`, or inside `onnx.export` with dynamo=True."""
    return _is_active("export")


def _nothing(*args: Any, **options: Any) -> None:
    """Does nothing, as there is no compiler to tell."""


def compile(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Returns the model or function itself, whose ops are fused anyway."""
    return _unchanged(model)


def _check_with(error_type: type[Exception], cond: object, message: Callable[[], object] | None = None) -> None:
    """Raises unless the condition holds. A compiler would learn from it too."""
    if not cond:
        raise error_type(message() if message else "Expected cond to be True, but got False")


def _check(cond: object, message: Callable[[], object] | None = None) -> None:
    _check_with(RuntimeError, cond, message)


@entrance.entry
def _assert(condition: object, message: str) -> None:
    assert condition, message


def _assert_async(input: object, assert_msg: str = "Expected a nonzero value, but got zero") -> None:
    _check(input, lambda: assert_msg)


class _Block(contextlib.ContextDecorator):
    """A block, or a decorator, for settings that have no effect."""

    def __init__(self, *args: Any, **options: Any) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


def list_backends(exclude_tags: object = ("debug", "experimental")) -> list[str]:
    """Every back end's name is accepted, and all mean this one."""
    return ["eager"]


def get_default_backend() -> str:
    """Always 'eager'."""
    return "eager"


def substitute_in_graph(original_fn: object, **options: Any) -> Any:
    """Returns a decorator that leaves its function as it is."""
    return _unchanged


def wrap_numpy(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of NumPy arrays one of tensors. No gradient passes through it."""

    @functools.wraps(fn)
    def on_tensors(*args: Any, **keywords: Any) -> Any:
        def converted(value: Any) -> Any:
            return value.numpy() if isinstance(value, _core.Tensor) else value

        result = fn(*map(converted, args), **{name: converted(value) for name, value in keywords.items()})
        return type(result)(map(_core.as_tensor, result)) if type(result) in (tuple, list) else _core.as_tensor(result)

    return on_tensors


allow_in_graph = assume_constant_result = disable = nested_compile_region = _unchanged
is_compiling, is_dynamo_compiling = is_exporting, _never
cudagraph_mark_step_begin = reset = save_cache_artifacts = set_default_backend = set_enable_guard_collectives = _nothing
set_stance = _Block
