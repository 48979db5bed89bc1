"""Streams and events for whichever device there is. The CPU's have nothing to order."""

from __future__ import annotations

from typing import Any, Self

from tallow import _types, cuda
from tallow.cuda._devices import GPU

__all__ = ["Event", "Stream"]


def _place(device: GPU) -> _types.device:
    return _types.device(("cuda" if cuda.is_available() else "cpu") if device is None else device)


class _OrOnGpu(type):
    """A GPU's own streams and events count as instances."""

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance) or isinstance(instance, getattr(cuda, cls.__name__, ()))


class Stream(metaclass=_OrOnGpu):
    """A queue of work on a device: by default a `cuda.Stream`, if there is a GPU."""

    __module__ = "tallow"
    device = _types.device("cpu")

    def __new__(cls, device: GPU = None, *, priority: int = 0) -> Any:
        return cuda.Stream(place, priority) if (place := _place(device)).type == "cuda" else super().__new__(cls)

    def record_event(self, event: Event | None = None) -> Event:
        """Returns the event, or a new one."""
        return event or Event("cpu")

    def wait_event(self, event: Event) -> None:
        """Does nothing: the CPU's work is in order already."""

    def wait_stream(self, stream: Stream) -> None:
        """Does nothing: the CPU's work is in order already."""

    def query(self) -> bool:
        """Always True."""
        return True

    def synchronize(self) -> None:
        """Does nothing: reading a value waits for it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class Event(metaclass=_OrOnGpu):
    """A point in a stream: by default a `cuda.Event`, if there is a GPU. The CPU's can be made, but not recorded."""

    __module__ = "tallow"

    def __new__(
        cls, device: GPU = None, *, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> Any:
        on_gpu = _place(device).type == "cuda"
        return cuda.Event(enable_timing, blocking, interprocess) if on_gpu else super().__new__(cls)

    def record(self, stream: Stream | None = None) -> None:
        """Raises, as PyTorch's does."""
        raise RuntimeError("the CPU has no events; time it with time.perf_counter()")

    def wait(self, stream: Stream | None = None) -> None:
        """Does nothing, as for any event that has not been recorded."""

    def synchronize(self) -> None:
        """Does nothing, as for any event that has not been recorded."""

    def query(self) -> bool:
        """Always True."""
        return True
