"""Running one function in several processes, which stand or fall together."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from tallow._C import _memory_file
from tallow._files import write_at

_GRACE_SECONDS = 30.0  # between asking the survivors to end and killing them
_PR_SET_PDEATHSIG = 1


class ProcessException(Exception):
    """The failure of one of the processes that `spawn` started."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid, self.pid = msg, error_index, error_pid, error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.msg, self.error_index, self.error_pid)


class ProcessRaisedException(ProcessException):
    """A process raised an exception, whose traceback is in the message."""


class ProcessExitedException(ProcessException):
    """A process exited with a status other than 0, or was killed."""

    def __init__(
        self, msg: str, error_index: int, error_pid: int, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.msg, self.error_index, self.error_pid, self.exit_code, self.signal_name)


def _signal_name(exit_code: int) -> str | None:
    if exit_code >= 0:
        return None
    return next((known.name for known in signal.Signals if known == -exit_code), str(-exit_code))


def _describe_exit(exit_code: int | None) -> str:
    if exit_code is None:
        return "closed its connection"
    if exit_code >= 0:
        return f"terminated with exit code {exit_code}"
    hint = ", which is how the system ends a process when memory runs out" if exit_code == -signal.SIGKILL else ""
    return f"terminated with signal {_signal_name(exit_code)}{hint}"


def _run(function: Callable[..., Any], index: int, arguments: Sequence[Any], report: Connection) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGINT))  # so that no child outlives its parent
    try:
        function(index, *arguments)
    except KeyboardInterrupt:
        pass  # the parent was interrupted too, or is gone
    except Exception:
        write_at(report.fileno(), memoryview(traceback.format_exc().encode(errors="backslashreplace")), 0)
        sys.exit(1)


class ProcessContext:
    """The processes that one call of `spawn` started."""

    def __init__(self, processes: list[Any], reports: list[Connection]) -> None:
        self.processes, self._reports = processes, reports

    def pids(self) -> list[int]:
        """Returns the processes' ids."""
        return [process.pid for process in self.processes]

    def _running(self) -> list[Any]:
        return [process for process in self.processes if process.is_alive()]

    def _wait_for_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(0.0, deadline - time.monotonic()))

    def _stop_all(self, grace_period: float | None) -> None:
        self._wait_for_all(grace_period or 0)
        for process in self._running():
            process.terminate()
        self._wait_for_all(_GRACE_SECONDS if grace_period is None else grace_period)
        for process in self._running():
            process.kill()
            process.join()

    def _failure(self, index: int) -> ProcessException:
        process, report = self.processes[index], self._reports[index].fileno()
        if trace := os.pread(report, os.fstat(report).st_size, 0).decode():
            return ProcessRaisedException(f"process {index} raised an exception:\n{trace}", index, process.pid)
        message = f"process {index} {_describe_exit(process.exitcode)}"
        return ProcessExitedException(message, index, process.pid, process.exitcode, _signal_name(process.exitcode))

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Waits for a process to end, and tells whether all have. If one failed, stops the others and raises."""
        running = {process.sentinel: process for process in self._running()}
        if running and not any(process.exitcode for process in self.processes):
            for sentinel in wait(running, timeout):
                running[sentinel].join()
        statuses = [process.exitcode for process in self.processes]
        for index, status in enumerate(statuses):
            if status:
                self._stop_all(grace_period)
                raise self._failure(index)
        return None not in statuses


def start_processes(
    fn: Callable[..., Any],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Runs `fn(i, *args)` in process i of `nprocs`, and waits for them all unless `join` is False."""
    maker: Any = multiprocessing.get_context(start_method)
    context = ProcessContext([], [])
    try:
        for index in range(nprocs):
            report = Connection(_memory_file("tallow-traceback"))  # a file, so that no length blocks the writer
            process = maker.Process(target=_run, args=(fn, index, args, report), daemon=daemon)
            process.start()
            context.processes.append(process)
            context._reports.append(report)
    except BaseException:
        context._stop_all(None)
        raise
    while join and not context.join():
        pass
    return None if join else context


spawn = start_processes
