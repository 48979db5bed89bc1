"""The main process's side of a loader's workers. It needs no thread: it waits on their pipes."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import time
import weakref
from collections import deque
from collections.abc import Iterator
from multiprocessing.connection import wait
from typing import Any

import numpy.random  # noqa: F401 (each worker seeds it, and forked ones then need not import it)

from tallow._exceptions import ExceptionWrapper
from tallow.multiprocessing.spawn import _describe_exit
from tallow.utils.data._utils.fetch import Recipe
from tallow.utils.data._utils.mailbox import Mailbox
from tallow.utils.data._utils.pin_memory import pin_memory
from tallow.utils.data._utils.worker import serve

_GRACE_SECONDS = 5.0  # for workers to finish the batch in hand when they are told to stop
_LIFE_CHECK_SECONDS = 1.0  # a dead worker's pipe stays open while a child of its own lives


class _Worker:
    def __init__(self, loader: Any, number: int, base_seed: int, slots: int) -> None:
        context = loader.multiprocessing_context or multiprocessing
        self.number, self.mailbox, self.slots, self.requests = number, Mailbox(), slots, 0
        self.pipe, far_end = context.Pipe()
        # A worker is told its parent, which may be dead before it could ask. A fork server's pid is not known here.
        parent = None if context.get_start_method() == "forkserver" else os.getpid()
        arguments = (Recipe.of(loader), number, loader.num_workers, base_seed, loader.worker_init_fn, parent)
        self.process = context.Process(target=serve, args=(far_end, self.mailbox, *arguments), daemon=True)
        with far_end:
            self.process.start()

    def send(self, message: Any) -> None:
        with contextlib.suppress(ConnectionError):  # its death is reported when an answer is due
            self.pipe.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def request(self, epoch: int, task: Any) -> None:
        self.send((epoch, self.requests % self.slots, task))
        self.requests += 1

    def obituary(self) -> str:
        self.process.join(_GRACE_SECONDS)
        ending = _describe_exit(self.process.exitcode)
        return f"DataLoader worker {self.number} (pid {self.process.pid}) exited unexpectedly: it {ending}"


def _stop(workers: list[_Worker], owner: int) -> None:
    if os.getpid() != owner:  # a forked process has a copy of the pool, but no say over it
        return
    for worker in workers:
        os.set_blocking(worker.pipe.fileno(), False)
        with contextlib.suppress(BlockingIOError):
            worker.send(None)
    deadline = time.monotonic() + _GRACE_SECONDS
    for worker in workers:
        worker.process.join(max(0.0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        worker.mailbox.file.close()


class Pool:
    """Deals tasks to the workers in turn, and takes their batches in the same order."""

    def __init__(self, loader: Any, base_seed: int, pin: bool) -> None:
        self._pin, self._in_order, self._timeout = pin, loader.in_order, loader.timeout
        self._persistent, self._prefetch = loader.persistent_workers, loader.prefetch_factor or 2
        self._epoch = 0
        self._due: deque[_Worker] = deque()  # the worker of each task not yet answered, oldest first
        self._workers: list[_Worker] = []
        self.close = weakref.finalize(self, _stop, self._workers, os.getpid())
        for number in range(loader.num_workers):
            self._workers.append(_Worker(loader, number, base_seed, self._prefetch))

    @property
    def usable(self) -> bool:
        """Whether the workers can serve another epoch."""
        return self.close.alive

    @property
    def processes(self) -> list[Any]:
        return [worker.process for worker in self._workers]

    def restart(self, tasks: Iterator[Any]) -> None:
        """Begins an epoch, dropping what is left of the last."""
        while self._due:
            self._receive()
        self._epoch += 1
        self._tasks = tasks
        for worker in self._workers * self._prefetch:
            self._deal(worker)

    def _deal(self, worker: _Worker) -> None:
        for task in self._tasks:
            worker.request(self._epoch, task)
            self._due.append(worker)
            break

    def _fail(self, message: str) -> RuntimeError:
        self._due.clear()
        for worker in self._workers:
            worker.process.kill()
        self.close()
        return RuntimeError(message)

    def _ready_worker(self) -> _Worker:
        candidates = [self._due[0]] if self._in_order else self._due
        pipes = {worker.pipe: worker for worker in candidates}
        deadline = time.monotonic() + (self._timeout or float("inf"))
        while not (ready := wait(pipes, min(_LIFE_CHECK_SECONDS, deadline - time.monotonic()))):
            for worker in self._workers:
                if not worker.process.is_alive():
                    raise self._fail(worker.obituary())
            if time.monotonic() >= deadline:
                late = self._due[0].number
                raise self._fail(f"DataLoader timed out after {self._timeout} seconds waiting for worker {late}")
        return pipes[ready[0]]

    def _receive(self) -> tuple[_Worker, Any]:
        worker = self._ready_worker()
        try:
            answer = worker.pipe.recv()
            self._due.remove(worker)
        except (EOFError, ConnectionError):
            raise self._fail(worker.obituary()) from None
        except BaseException:  # after Ctrl-C here, answers could no longer be matched with their tasks
            self._fail("interrupted")
            raise
        return worker, answer

    def take(self) -> Any:
        while self._due:
            worker, answer = self._receive()
            if answer is None:  # its stream has ended, so it gets no more tasks
                continue
            try:
                if isinstance(answer, ExceptionWrapper):
                    answer.reraise()
                batch = worker.mailbox.take(answer, self._pin)
            finally:
                self._deal(worker)  # only now is the slot free
            return pin_memory(batch) if self._pin else batch
        if not self._persistent:
            self.close()
        raise StopIteration
