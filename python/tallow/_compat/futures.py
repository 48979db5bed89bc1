"""Results that arrive later. A future keeps no track of GPU streams."""

from __future__ import annotations

import concurrent.futures
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from tallow import _unbuilt

__all__ = ["Future", "collect_all", "wait_all"]

_T = TypeVar("_T")
_R = TypeVar("_R")


class Future(Generic[_T]):
    """A value, or an exception, that some thread will set once."""

    def __init__(self, *, devices: Sequence[Any] | None = None) -> None:
        if devices:
            _unbuilt.refuse("futures that order GPU streams (devices=)")
        self._inner: concurrent.futures.Future[_T] = concurrent.futures.Future()

    def done(self) -> bool:
        """Whether it has been set."""
        return self._inner.done()

    def wait(self) -> _T:
        """Waits until it is set, and returns the value or raises the exception."""
        return self._inner.result()

    def value(self) -> _T:
        """`wait`, for a future that is done."""
        if not self.done():
            raise RuntimeError("the future has no value yet; call wait()")
        return self.wait()

    def set_result(self, result: _T) -> None:
        """Sets the value, and runs the callbacks."""
        self._check_open()
        self._inner.set_result(result)

    def set_exception(self, result: BaseException) -> None:
        """Sets the exception, and runs the callbacks."""
        self._check_open()
        self._inner.set_exception(result)

    def _check_open(self) -> None:
        if self.done():
            raise RuntimeError("a future can only be marked completed once")

    def add_done_callback(self, callback: Callable[[Future[_T]], object]) -> None:
        """Calls `callback(self)` once it is set."""
        self._inner.add_done_callback(lambda _: callback(self))

    def then(self, callback: Callable[[Future[_T]], _R]) -> Future[_R]:
        """The future of what `callback(self)` gives once this one is set."""
        following: Future[_R] = Future()

        def run(done: Future[_T]) -> None:
            try:
                following.set_result(callback(done))
            except Exception as error:
                following.set_exception(error)

        self.add_done_callback(run)
        return following


def collect_all(futures: list[Future[_T]]) -> Future[list[Future[_T]]]:
    """The future of the list itself, which is set when all in it are."""
    whole: Future[list[Future[_T]]] = Future()
    left = threading.Semaphore(len(futures))

    def count(_: object = None) -> None:
        if not left.acquire(blocking=False):
            whole.set_result(futures)

    for future in futures:
        future.add_done_callback(count)
    count()
    return whole


def wait_all(futures: list[Future[_T]]) -> list[_T]:
    """Waits for them all, and returns their values."""
    return [future.wait() for future in collect_all(futures).wait()]
