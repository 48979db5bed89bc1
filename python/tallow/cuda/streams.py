"""Streams, on which a GPU's work is ordered, and events, which mark points in them."""

from __future__ import annotations

import contextlib
from typing import Self

from tallow import _C
from tallow.cuda._devices import GPU, gpu, set_device

__all__ = [
    "Event",
    "ExternalStream",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "get_stream_from_external",
    "is_current_stream_capturing",
    "set_stream",
    "stream",
]


class Stream:
    """A queue of work on one GPU. As a context manager, it is the current one."""

    def __init__(self, device: GPU = None, priority: int = 0) -> None:
        self._take(_C._stream_new(gpu(device), priority))

    def _take(self, handle: object) -> Self:
        self._handle = handle
        self._outer: list[tuple[Stream, int]] = []
        self.device = _C._stream_device(handle)
        self.cuda_stream = _C._stream_native(handle)
        return self

    def record_event(self, event: Event | None = None) -> Event:
        """Records an event, or a new one, on this stream."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Makes this stream's later work wait for an event."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Makes this stream's later work wait for what another has been given so far."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Whether the stream has done all its work."""
        return self.record_event().query()

    def synchronize(self) -> None:
        """Waits until the stream has done all its work."""
        self.record_event().synchronize()

    def __enter__(self) -> Self:
        self._outer.append((current_stream(self.device), _C._current_gpu()))
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        outer, index = self._outer.pop()
        set_stream(outer)
        set_device(index)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and (other.device, other.cuda_stream) == (self.device, self.cuda_stream)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __hash__(self) -> int:
        return hash(self.cuda_stream)

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    """Another library's stream, by its address. That library must keep it for as long as it is used."""

    def __init__(self, stream_ptr: int, device: GPU = None) -> None:
        self._take(_C._stream_adopt(gpu(device), stream_ptr))


def get_stream_from_external(data_ptr: int, device: GPU = None) -> Stream:
    """The same as ExternalStream()."""
    return ExternalStream(data_ptr, device)


class Event:
    """A point in a stream. One that has not been recorded counts as reached. `blocking` is only a hint."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        if interprocess:
            raise NotImplementedError("Event(interprocess=True) is not supported")
        self._timed = enable_timing
        self._handle: object = None

    def record(self, stream: Stream | None = None) -> None:
        """Marks the end of what a stream, by default the current one, has been given so far."""
        stream = stream or current_stream()
        self._handle = self._handle or _C._event_new(stream.device, self._timed)
        _C._event_record(self, stream)

    def wait(self, stream: Stream | None = None) -> None:
        """Makes a stream's later work wait for this event."""
        if self._handle:
            _C._event_wait(self, stream or current_stream())

    def synchronize(self) -> None:
        """Waits until the event is reached."""
        if self._handle:
            _C._event_wait(self, None)

    def query(self) -> bool:
        """Whether the event has been reached."""
        return not self._handle or _C._event_reached(self._handle)

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to a later one."""
        if not (self._timed and end_event._timed and self._handle and end_event._handle):
            raise ValueError("elapsed_time() needs two events that have enable_timing=True and have been recorded")
        return _C._event_elapsed(self._handle, end_event._handle)


def current_stream(device: GPU = None) -> Stream:
    """The stream that this thread's work on a GPU goes to."""
    return object.__new__(Stream)._take(_C._current_stream(gpu(device)))


def default_stream(device: GPU = None) -> Stream:
    """The stream that is current at first."""
    return object.__new__(Stream)._take(_C._default_stream(gpu(device)))


def set_stream(stream: Stream | None) -> None:
    """Makes a stream, and its GPU, the current ones."""
    if stream is not None:
        _C._set_current_stream(stream)
        set_device(stream.device)


class StreamContext:
    """set_stream() for a block; None changes nothing."""

    def __init__(self, stream: Stream | None) -> None:
        self._inner = stream or contextlib.nullcontext()

    def __enter__(self) -> None:
        self._inner.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._inner.__exit__(None, None, None)


stream = StreamContext


def is_current_stream_capturing() -> bool:
    """Whether this thread's work on the current GPU goes into a CUDA graph."""
    return _C._gpu_is_open() and _C._is_capturing(_C._current_stream(gpu(None)))
