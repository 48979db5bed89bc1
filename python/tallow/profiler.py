"""What each op and each kernel costs: a table, and a trace that Perfetto opens."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

from tallow import _C
from tallow._files import atomic_write

__all__ = [
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]


class ProfilerActivity(enum.Enum):
    """A kind of device whose kernels are timed."""

    CPU = 0
    CUDA = 1


class ProfilerAction(enum.Enum):
    """What a schedule asks for in one step."""

    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


@dataclasses.dataclass
class Event:
    """An op, a kernel or a named block; or the sum of several. Times are in microseconds."""

    key: str
    kind: str
    thread: int = 0
    start: float = 0
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    device_time_total: float = 0
    device_start: float = 0
    device: str = ""
    input_shapes: str = ""
    launches: int = 0
    count: int = 1

    name = property(lambda self: self.key)
    cpu_time = property(lambda self: self.cpu_time_total / self.count)
    device_time = cuda_time = property(lambda self: self.device_time_total / self.count)
    cuda_time_total = property(lambda self: self.device_time_total)
    self_device_time_total = self_cuda_time_total = property(
        lambda self: self.device_time_total * (self.kind == "kernel")
    )


def _duration(microseconds: float) -> str:
    return f"{microseconds / 1e3:.3f}ms" if microseconds >= 1e3 else f"{microseconds:.1f}us"


class EventList(list[Event]):
    """Events, which can be summed by name and printed."""

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        """One event for each name, or for each name and shape."""
        sums: dict[tuple[str, str, str], Event] = {}
        for event in self:
            shape = event.input_shapes * group_by_input_shape
            total = sums.setdefault(
                (event.key, event.kind, shape), Event(event.key, event.kind, input_shapes=shape, count=0)
            )
            for field in ("cpu_time_total", "self_cpu_time_total", "device_time_total", "launches", "count"):
                setattr(total, field, getattr(total, field) + getattr(event, field))
        return EventList(sums.values())

    def __str__(self) -> str:
        return self.table()

    def table(self, sort_by: str | None = None, row_limit: int = 100, max_name_column_width: int = 55) -> str:
        """The events as text, with the largest of an attribute such as 'device_time_total' first."""
        events = sorted(self, key=lambda event: -getattr(event, sort_by)) if sort_by else list(self)
        rows = [["Name", "Kind", "Calls", "Launches", "Self host", "Host", "Device", "Shape"]]
        for e in events[: None if row_limit < 0 else row_limit]:
            times = map(_duration, (e.self_cpu_time_total, e.cpu_time_total, e.device_time_total))
            rows.append([e.key[:max_name_column_width], e.kind, str(e.count), str(e.launches), *times, e.input_shapes])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]).rstrip()
            for row in rows
        ]
        kernels = [event for event in self if event.kind == "kernel"]
        host, device = sum(e.self_cpu_time_total for e in self), sum(e.device_time_total for e in kernels)
        return "\n".join(
            [*lines, f"Host {_duration(host)}, device {_duration(device)}, {sum(e.count for e in kernels)} launches\n"]
        )


_blocks: list[Event] | None = None


class record_function(contextlib.ContextDecorator):
    """Gives a block or a function a name in the profile."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args or ""
        self._starts: list[float] = []

    def __enter__(self) -> Self:
        self._starts.append(time.monotonic() * 1e6)
        return self

    def __exit__(self, *exception: object) -> None:
        start = self._starts.pop()
        if _blocks is not None:
            _C._flush()  # so that the block's pending work counts for it
            length = time.monotonic() * 1e6 - start
            _blocks.append(Event(self.name, "block", threading.get_native_id(), start, length, input_shapes=self.args))


def _nested(events: list[Event]) -> EventList:
    """Credits each kernel to all that enclose it, and takes each event's time out of its parent's own."""
    events.sort(key=lambda event: (event.thread, event.start, -event.cpu_time_total))
    parents: list[Event] = []
    for event in events:
        while parents and (
            parents[-1].thread != event.thread or parents[-1].start + parents[-1].cpu_time_total <= event.start
        ):
            parents.pop()
        event.self_cpu_time_total = event.cpu_time_total
        if parents:
            parents[-1].self_cpu_time_total -= event.cpu_time_total
        for parent in parents if event.kind == "kernel" else ():
            parent.launches += 1
            parent.device_time_total += event.device_time_total
        parents.append(event)
    return EventList(events)


def supported_activities() -> set[ProfilerActivity]:
    """The kinds of device whose kernels can be timed here."""
    return set(ProfilerActivity) if _C._count_gpus()[0] else {ProfilerActivity.CPU}


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerAction]:
    """Says which steps to record: cycles of waiting, warming up and recording, without end if repeat is 0."""
    if min(wait, warmup, active - 1, repeat, skip_first) < 0:
        raise ValueError("schedule: active must be positive, and the others must not be negative")
    cycle = [ProfilerAction.NONE] * wait + [ProfilerAction.WARMUP] * warmup + [ProfilerAction.RECORD] * (active - 1)
    cycle.append(ProfilerAction.RECORD_AND_SAVE)

    def action(step: int) -> ProfilerAction:
        turn, place = divmod(step - skip_first, len(cycle))
        return cycle[place] if turn >= 0 and not 0 < repeat <= turn else ProfilerAction.NONE

    return action


def tensorboard_trace_handler(dir_name: str, worker_name: str | None = None) -> Callable[[profile], None]:
    """An on_trace_ready that writes each trace to a folder."""

    def write(finished: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        finished.export_chrome_trace(
            os.path.join(dir_name, f"{worker_name or os.getpid()}.{time.time_ns()}.pt.trace.json")
        )

    return write


class profile:
    """Records every thread's ops, and the kernels of the devices in `activities`, for a block or on a schedule."""

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        acc_events: bool = False,
        **others: Any,
    ) -> None:
        if asked := [name for name, value in others.items() if value]:
            raise NotImplementedError(f"Tallow's profiler does not have {', '.join(asked)}")
        self._devices = [activity.name.lower() for activity in activities or ProfilerActivity]
        self._schedule, self._on_trace_ready = schedule or (lambda step: ProfilerAction.RECORD), on_trace_ready
        self._shapes, self._accumulates, self._recording = record_shapes, acc_events, False
        self._events, self.step_num = EventList(), 0

    def start(self) -> None:
        """Begins to record, if the schedule says so."""
        global _blocks
        if not self._recording and self._schedule(self.step_num).name.startswith("RECORD"):
            _C._profile_start()
            self._recording, _blocks = True, []

    def stop(self) -> None:
        """Ends the recording, and calls on_trace_ready."""
        global _blocks
        if not self._recording:
            return
        events, _blocks, self._recording = _blocks or [], None, False
        for op, kernel, device, thread, start, host, device_start, length, shape in _C._profile_stop():
            event = Event(kernel or op, "kernel" if kernel else "op", thread, start * 1e6, host * 1e6)
            if kernel:
                event.device, event.device_start, event.device_time_total = (
                    str(device),
                    device_start * 1e6,
                    length * 1e6,
                )
                event.launches, event.input_shapes = 1, shape * self._shapes
            if not kernel or device.type in self._devices:
                events.append(event)
        self._events = EventList([*self._events * self._accumulates, *_nested(events)])
        if self._on_trace_ready:
            self._on_trace_ready(self)

    def step(self) -> None:
        """Says that a step of the schedule has ended."""
        if self._schedule(self.step_num) is ProfilerAction.RECORD_AND_SAVE:
            self.stop()
        self.step_num += 1
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def events(self) -> EventList:
        """All that was recorded."""
        return self._events

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        """The events summed by name."""
        return self._events.key_averages(group_by_input_shape)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the events as JSON, with a track for each thread and each GPU."""
        spans = [(e, "host", e.thread, e.start, e.cpu_time_total) for e in self._events]
        spans += [(e, e.device, 0, e.device_start, e.device_time_total) for e in self._events if "cuda" in e.device]
        tracks = {name: number for number, name in enumerate(dict.fromkeys(span[1] for span in spans), 1)}
        trace: list[Any] = [
            {"ph": "M", "name": "process_name", "pid": n, "args": {"name": name}} for name, n in tracks.items()
        ]
        for event, track, thread, start, length in spans:
            place = {"pid": tracks[track], "tid": thread, "ts": start, "dur": length}
            trace.append(
                {"ph": "X", "name": event.key, "cat": event.kind, **place, "args": {"shape": event.input_shapes}}
            )
        with atomic_write(path) as file:
            file.write(json.dumps({"traceEvents": trace}).encode())
