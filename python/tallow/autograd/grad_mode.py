"""Switching the recording of ops off and on, for a block or for a function."""

from __future__ import annotations

import functools
from _thread import _local
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from tallow import _C

__all__ = ["enable_grad", "inference_mode", "is_inference_mode_enabled", "no_grad", "set_grad_enabled"]

F = TypeVar("F", bound=Callable[..., Any])

_IS_GENERATOR = 0x20  # in a code object's flags
_inference = _local()


class Mode:
    """A context manager that is also a decorator. In a generator, the mode holds only while that runs."""

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        if len(args) == 1 and callable(args[0]):  # used as a decorator with no parentheses
            return cast("Self", cls()(args[0]))
        return super().__new__(cls)

    def _fresh(self) -> Self:
        """A copy with no state, as a function may be running on several threads, or inside itself."""
        mode = object.__new__(type(self))
        vars(mode).update(vars(self))
        return mode

    def __enter__(self) -> Any:
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        raise NotImplementedError

    def _drive(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        resume: Callable[[Any], Any] = generator.send
        value = None
        while True:
            try:
                with self._fresh():
                    item = resume(value)
            except StopIteration as stop:
                return stop.value
            try:
                resume, value = generator.send, (yield item)
            except BaseException as error:
                resume, value = generator.throw, error

    def __call__(self, function: F) -> F:
        def call(*args: Any, **keywords: Any) -> Any:
            with self._fresh():
                return function(*args, **keywords)

        def generate(*args: Any, **keywords: Any) -> Any:
            return (yield from self._drive(function(*args, **keywords)))

        is_generator = getattr(getattr(function, "__code__", None), "co_flags", 0) & _IS_GENERATOR
        return cast("F", functools.wraps(function)(generate if is_generator else call))


class _GradMode(Mode):
    _records = False
    _outer: tuple[bool, ...] = ()

    def __enter__(self) -> None:
        self._outer += (_C._set_grad_enabled(self._records),)

    def __exit__(self, *exception: object) -> None:
        _C._set_grad_enabled(self._outer[-1])
        self._outer = self._outer[:-1]


class no_grad(_GradMode):
    """Ops are not recorded, and their results need no gradient."""


class enable_grad(_GradMode):
    """Ops are recorded, even inside no_grad."""

    _records = True


class set_grad_enabled(_GradMode):
    """Switches recording at once; as a context manager or a decorator, only for the block or the function."""

    def __init__(self, mode: bool) -> None:
        self._records = bool(mode)
        self._before: bool | None = _C._set_grad_enabled(self._records)

    def _undo(self) -> None:
        if self._before is not None:
            _C._set_grad_enabled(self._before)
        self._before = None

    def __enter__(self) -> None:
        self._undo()
        super().__enter__()

    def __call__(self, function: F) -> F:
        self._undo()
        return super().__call__(function)


class inference_mode(_GradMode):
    """The same as no_grad, for code that is only ever evaluated."""

    def __init__(self, mode: bool = True) -> None:
        self._records = not mode

    def __enter__(self) -> None:
        self._was_on = is_inference_mode_enabled()
        _inference.on = not self._records
        super().__enter__()

    def __exit__(self, *exception: object) -> None:
        _inference.on = self._was_on
        super().__exit__()


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside inference_mode."""
    return getattr(_inference, "on", False)
