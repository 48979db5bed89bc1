"""Hints for a compiler. Tallow fuses as it runs, so each leaves its function as it is."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

__all__ = ["_assert", "_assert_async", "_check", "_check_with", "compile"]


def _unchanged(function: Any = None, *args: Any, **options: Any) -> Any:
    """Returns its function; called with options alone, it returns a decorator that does."""
    return function if callable(function) or isinstance(function, (property, list, tuple)) else _unchanged


def _never(*about: object) -> bool:
    """Always False: nothing is traced or compiled."""
    return False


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


def _assert(condition: object, message: str) -> None:
    assert condition, message


def _assert_async(input: object, assert_msg: str = "Expected a nonzero value, but got zero") -> None:
    _check(input, lambda: assert_msg)


allow_in_graph = assume_constant_result = disable = _unchanged
is_compiling = is_dynamo_compiling = is_exporting = _never
cudagraph_mark_step_begin = reset = _nothing

# What works inside the modules that are otherwise not built.
_HINTS: dict[str, dict[str, Any]] = {
    "_dynamo": {
        **dict.fromkeys(["allow_in_graph", "assume_constant_result", "disable"], _unchanged),
        **dict.fromkeys(["graph_break", "mark_dynamic", "mark_static", "mark_static_address", "reset"], _nothing),
        "is_compiling": _never,
        "config": SimpleNamespace(),
    },
    "_inductor": {},
    "_inductor.config": {},
    "fx": {"wrap": lambda function: function},
    "fx._symbolic_trace": {"is_fx_tracing": _never},
    "onnx": {"is_in_onnx_export": _never},
    "utils._python_dispatch": {"is_traceable_wrapper_subclass": _never},
}
