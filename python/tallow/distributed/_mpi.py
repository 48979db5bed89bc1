"""Collectives on the host's memory, through mpi4py.

The caller's thread copies tensors into flat buffers and back, so their strides and hidden order never show, and none is
exported. A thread for each group makes the MPI calls in order, while the caller computes. Before each collective it
swaps the call's signature with every other rank: a rank that is late, or makes another call, is then known by name.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import datetime
import functools
import importlib
import os
import queue
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tallow import _core
from tallow._C import Tensor
from tallow.distributed import _seats
from tallow.distributed._call import (
    LINGER_SECONDS,
    Call,
    DistBackendError,
    DistError,
    ReduceOp,
    Work,
    name_ranks,
    polls,
)

if TYPE_CHECKING:
    from tallow.distributed._store import Store

_SIGNATURE_BYTES = 256
_SIGNATURE_TAG, _EXCHANGE_TAG, _FIRST_USER_TAG = range(3)
_PATIENCE_SECONDS = 0.25  # between looks at who has gone
_MOST_BYTES = 1 << 30  # in one call: before version 4, MPI counts in 32 bits

_Action = Callable[[], object]


class _Job:
    """MPI itself, which a process starts once and keeps for all its groups."""

    def __init__(self, rank: int, size: int, store: Store | None) -> None:
        self.failed = False
        with _seats.seated(store, size) if store else contextlib.nullcontext():
            try:
                importlib.import_module("mpi4py").rc(thread_level="multiple", finalize=False)
                self.api = importlib.import_module("mpi4py.MPI")
            except (ImportError, RuntimeError) as error:
                raise DistError(f"CPU ranks need mpi4py and an MPI library ({error}); {_seats.INSTALL}") from None
            self.world = self.api.COMM_WORLD
            if (self.world.rank, self.world.size) != (rank, size):
                raise DistError(
                    f"rank {rank} of {size} is rank {self.world.rank} of {self.world.size} to MPI: "
                    "mpi4py and the launcher must belong to the same MPI library"
                )
            if self.api.Query_thread() != self.api.THREAD_MULTIPLE:
                raise DistError("MPI was started without support for several threads (MPI_THREAD_MULTIPLE)")
            self._farewells = self.world.Dup()
        if not store:
            atexit.register(self._leave, os.getpid())

    def _leave(self, pid: int) -> None:
        """Finalising waits for all ranks, so they are told first. Exiting without it makes mpiexec end them."""
        if pid == os.getpid() and not self.failed and not hasattr(sys, "last_value") and not self.api.Is_finalized():
            others = [rank for rank in range(self.world.size) if rank != self.world.rank]
            requests = [self._farewells.Isend(b"", rank) for rank in others]
            requests += [self._farewells.Irecv(bytearray(), rank) for rank in others]
            next(elapsed for elapsed in polls(0.05) if self.api.Request.Testall(requests))
            self.api.Finalize()

    def has_left(self, rank: int) -> bool:
        return bool(self._farewells.Iprobe(rank))


_job: _Job | None = None


def start(rank: int, size: int, store: Store | None) -> _Job:
    """Starts MPI, with all other ranks, unless it is running. There is a store unless mpiexec started them."""
    global _job
    _job = _job or _Job(rank, size, store)
    if (_job.world.rank, _job.world.size) != (rank, size):
        raise DistError(f"MPI starts once in a process, and this one is rank {_job.world.rank} of {_job.world.size}")
    return _job


def _pieces(flat: Tensor, tensors: Sequence[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    start = 0
    for tensor in tensors:
        yield flat[start : (start := start + tensor.numel())].view(tensor.shape), tensor.data


def _slices(array: Any) -> list[Any]:
    step = _MOST_BYTES // array.itemsize
    return [array[start : start + step] for start in range(0, len(array), step)]


@functools.cache
def _run_of_bytes(api: Any, count: int) -> Any:
    """A datatype of which one item is that many bytes."""
    blocks, rest = divmod(count, _MOST_BYTES)
    kinds = [api.BYTE.Create_contiguous(_MOST_BYTES), api.BYTE]
    return api.Datatype.Create_struct([blocks, rest], [0, count - rest], kinds).Commit()


def _message(api: Any, array: Any) -> Any:
    """A long message stays one, or a receive from any rank could take its parts from several."""
    return array if array.nbytes <= _MOST_BYTES else [array, 1, _run_of_bytes(api, array.nbytes)]


class _Buffer:
    """Room for tensors of one dtype, end to end."""

    def __init__(self, tensors: Sequence[Tensor], fill: bool, computes: bool = False) -> None:
        self.tensors, dtype = tensors, tensors[0].dtype
        widens = computes and dtype.is_floating_point and dtype.itemsize < 4
        count = sum(tensor.numel() for tensor in tensors)
        self.flat = _core.empty(count, dtype=_core.float32 if widens else dtype, device="cpu")
        self.array = (self.flat if computes else self.flat.view(_core.uint8)).numpy()
        for piece, tensor in _pieces(self.flat, tensors if fill else ()):
            piece.copy_(tensor)

    def unpack(self, divisor: int = 1) -> None:
        rounding = None if self.flat.is_floating_point() or self.flat.is_complex() else "trunc"
        for piece, tensor in _pieces(self.flat, self.tensors):
            tensor.copy_(piece if divisor == 1 else piece.div(divisor, rounding_mode=rounding))


def _by_dtype(tensors: Sequence[Tensor]) -> list[list[Tensor]]:
    lists = collections.defaultdict(list)
    for tensor in tensors:
        lists[tensor.dtype].append(tensor)
    return list(lists.values())


class _Work(Work):
    def __init__(self, engine: Engine, call: Call) -> None:
        super().__init__(call.outputs)
        self.engine, self.signature = engine, call.signature
        self.actions: list[_Action] = []  # for the group's thread
        self.endings: list[_Action] = []  # for the caller's
        self.absent: Sequence[int] = ()  # the ranks that are known not to have made the call yet
        self.done = threading.Event()

    def _reached(self, seconds: float) -> bool:
        return self.done.wait(seconds)

    def is_completed(self) -> bool:
        self.engine.check()
        if reached := self._reached(0):
            self.engine.finish(self)
        return reached

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        engine, start = self.engine, time.monotonic()
        limit = timeout.total_seconds() if timeout else engine.timeout
        left_at: dict[int, float] = {}
        while not self._reached(min(limit, _PATIENCE_SECONDS)):
            engine.check()
            now, oldest = time.monotonic(), engine.running if self in engine.started else self
            awaited = oldest.absent or engine.others
            grace = 2 * _PATIENCE_SECONDS if oldest.absent else LINGER_SECONDS
            if lost := [rank for rank in engine.gone(awaited) if now - left_at.setdefault(rank, now) > grace]:
                engine.fail(f"{name_ranks(lost)} exited while rank {engine.rank} was waiting in {oldest.signature}")
            elif now - start > limit:
                verb = "arrive at" if oldest.absent else "finish"
                engine.fail(f"{name_ranks(awaited)} did not {verb} {oldest.signature} within {limit:g} s")
        engine.finish(self)
        return True


class _Messages(_Work):
    """Sends and receives. They are in no order with collectives or each other, so they start at once."""

    def __init__(self, engine: Engine, call: Call, tag: int) -> None:
        super().__init__(engine, call)
        self._call, self._tag = call, tag
        self._sent = [_Buffer([tensor], fill=True) for tensor in call.inputs]
        self._received = [_Buffer([tensor], fill=False) for tensor in call.outputs]
        self.endings = [self.unpack]

    def unpack(self) -> None:
        while self._received:
            self._received.pop().unpack()
        self._sent, self.endings = [], []

    def post(self) -> None:
        api, comm, call = self.engine.api, self.engine.comm, self._call
        sources = [api.ANY_SOURCE if source is None else source for source in call.sources]
        self._requests = [
            *(comm.Irecv(_message(api, into.array), rank, self._tag) for into, rank in zip(self._received, sources)),
            *(comm.Isend(_message(api, sent.array), rank, self._tag) for sent, rank in zip(self._sent, call.to)),
        ]

    def check_sizes(self, statuses: Sequence[Any]) -> None:
        for buffer, status in zip(self._received, statuses):
            self._sender = self.engine.ranks[status.source]
            api = self.engine.api
            if status.error == api.ERR_TRUNCATE or status.Get_elements(api.BYTE) != buffer.array.nbytes:
                self.engine.fail(f"rank {self._sender} sent a tensor of another size than {self.signature} takes")

    def complete(self, finish: Callable[..., bool]) -> bool:
        statuses = [self.engine.api.Status() for _ in self._requests]
        try:
            if not finish(self._requests, statuses):
                return False
        except self.engine.api.Exception as error:
            self.check_sizes(statuses)
            self.engine.fail(f"MPI failed in {self.signature}: {error}")
        self.check_sizes(statuses)
        return True

    def _reached(self, seconds: float) -> bool:
        for elapsed in polls():
            if self.done.is_set() or self.complete(self.engine.api.Request.Testall):
                self.done.set()
                break
            if elapsed >= seconds:
                peers = [*self._call.sources, *self._call.to]
                self.absent = [self.engine.ranks[p] for p, r in zip(peers, self._requests) if r and p is not None]
                break
        return self.done.is_set()


class Engine:
    """Carries out one group's calls. `ranks` and `rank` are numbers in the whole job."""

    def __init__(self, job: _Job, ranks: Sequence[int], timeout: float, store: Store | None) -> None:
        self._job, self.api, self._store = job, job.api, store
        self.ranks, self.rank, self.timeout = ranks, job.world.rank, timeout
        self.others = [rank for rank in ranks if rank != self.rank]
        self.comm: Any = None
        self.started: collections.deque[_Work] = collections.deque()  # the collectives that are not yet finished
        self._messages: set[_Messages] = set()  # MPI uses their buffers, even if the caller drops them
        self._failure: str | None = None
        self._queue: queue.SimpleQueue[_Work | None] = queue.SimpleQueue()
        self.running = first = _Work(self, Call("exchange", f"the making of the group of {name_ranks(ranks)}", ()))
        first.actions.append(self._create)
        self._queue.put(first)
        threading.Thread(target=self._serve, name="tallow collectives", daemon=True).start()
        first.wait()

    def _create(self) -> None:
        self.comm = self._job.world.Create_group(self._job.world.group.Incl(list(self.ranks)))

    def fail(self, message: str) -> None:
        """Once ranks are out of step, no later call can be trusted."""
        self._failure, self._job.failed = self._failure or message, True
        self.check()

    def check(self) -> None:
        if self._failure:
            raise DistBackendError(self._failure)

    def gone(self, ranks: Sequence[int]) -> list[int]:
        if not self._store:
            return [rank for rank in ranks if self._job.has_left(rank)]
        self._store.ask()
        return [rank for rank in ranks if rank in self._store.gone]

    def _agree(self, work: _Work) -> None:
        text = work.signature.encode()
        own = b"%08x" % zlib.crc32(text) + text.ljust(_SIGNATURE_BYTES)[: _SIGNATURE_BYTES - 8]
        theirs = {place: bytearray(_SIGNATURE_BYTES) for place, rank in enumerate(self.ranks) if rank != self.rank}
        requests = [self.comm.Irecv(into, place, _SIGNATURE_TAG) for place, into in theirs.items()]
        requests += [self.comm.Isend(own, place, _SIGNATURE_TAG) for place in theirs]
        for _ in polls():
            self.check()
            self.api.Request.Testsome(requests)
            work.absent = [rank for rank, request in zip(self.others, requests) if request]
            if not any(requests):
                break
        for rank, other in zip(self.others, theirs.values()):
            if other != own:
                called = other[8:].decode(errors="replace").rstrip()
                self.fail(f"rank {rank} called {called} while rank {self.rank} called {work.signature}")

    def _serve(self) -> None:
        for work in iter(self._queue.get, None):
            self.running = work
            try:
                while work.actions:
                    work.actions.pop(0)()
            except Exception as error:
                with contextlib.suppress(DistBackendError):
                    self.fail(f"MPI failed in {work.signature} on rank {self.rank}: {error}")
                return
            work.done.set()

    def finish(self, work: _Work) -> None:
        """Copies out the results of a call that is done, after those of the collectives before it."""
        due = [self.started.popleft() for _ in range(self.started.index(work))] if work in self.started else []
        with contextlib.suppress(ValueError):
            self.started.remove(work)
        self._messages.discard(work)
        for each in (*due, work):
            while each.endings:
                each.endings.pop()()

    def _operator(self, call: Call) -> Any:
        if call.outputs[0].dtype == _core.bool:
            names = {"SUM": "LOR", "MAX": "LOR", "BOR": "LOR", "BXOR": "LXOR"}
            return getattr(self.api, names.get(call.op.name, "LAND"))
        return getattr(self.api, {"PRODUCT": "PROD", "AVG": "SUM"}.get(call.op.name, call.op.name))

    def _broadcast(self, array: Any, root: int) -> None:
        for part in _slices(array):
            self.comm.Bcast(part, root)

    def _reduce(self, array: Any, operator: Any, root: int | None) -> None:
        """Reduces in place: on every rank, unless there is a root."""
        for part in _slices(array):
            if root is None:
                self.comm.Allreduce(self.api.IN_PLACE, part, operator)
            else:
                sides = (self.api.IN_PLACE, part) if root == self.comm.rank else (part, None)
                self.comm.Reduce(*sides, operator, root)

    def _all_gather(self, part: Any, whole: Any) -> None:
        if whole.nbytes <= _MOST_BYTES:
            self.comm.Allgather(part, whole)
            return
        rows = whole.reshape(len(self.ranks), -1)
        rows[self.comm.rank] = part
        for root, row in enumerate(rows):
            self._broadcast(row, root)

    def _reduce_scatter(self, whole: Any, part: Any, operator: Any) -> None:
        if whole.nbytes <= _MOST_BYTES:
            self.comm.Reduce_scatter_block(whole, part, operator)
            return
        rows = whole.reshape(len(self.ranks), -1)
        for root, row in enumerate(rows):
            self._reduce(row, operator, root)
        part[:] = rows[self.comm.rank]

    def _plan(self, call: Call) -> Iterator[tuple[_Action, _Action | None]]:
        """Yields MPI calls, each with what then puts its result in place."""
        bind, is_root = functools.partial, self.ranks[call.root] == self.rank
        divisor = len(self.ranks) if call.op is ReduceOp.AVG else 1
        if call.kind == "exchange":
            messages = _Messages(self, call, _EXCHANGE_TAG)
            yield messages.post, None
            yield bind(messages.complete, self.api.Request.Waitall), messages.unpack
        elif call.kind == "all_gather":
            part, whole = _Buffer(call.inputs, fill=True), _Buffer(call.outputs, fill=False)
            yield bind(self._all_gather, part.array, whole.array), whole.unpack
        elif call.kind == "reduce_scatter":
            whole, part = _Buffer(call.inputs, True, computes=True), _Buffer(call.outputs, False, computes=True)
            action = bind(self._reduce_scatter, whole.array, part.array, self._operator(call))
            yield action, bind(part.unpack, divisor)
        else:
            for tensors in _by_dtype(call.outputs):
                moves = call.kind == "broadcast"
                buffer = _Buffer(tensors, fill=is_root or not moves, computes=not moves)
                array, unpack = buffer.array, bind(buffer.unpack, divisor)
                if moves:
                    yield bind(self._broadcast, array, call.root), None if is_root else unpack
                elif call.kind == "all_reduce":
                    yield bind(self._reduce, array, self._operator(call), None), unpack
                else:
                    yield bind(self._reduce, array, self._operator(call), call.root), unpack if is_root else None

    def start(self, call: Call, async_op: bool) -> Work:
        self.check()
        if call.tag is not None:
            messages = _Messages(self, call, _FIRST_USER_TAG + call.tag)
            messages.post()
            self._messages.add(messages)
            return messages
        work = _Work(self, call)
        steps = list(self._plan(call))
        work.actions = [functools.partial(self._agree, work), *(action for action, _ in steps)]
        work.endings = [ending for _, ending in steps if ending]
        self.started.append(work)
        self._queue.put(work)
        return work

    def close(self) -> None:
        for work in () if self._failure else (*self.started, *self._messages):
            work.wait()
        self._queue.put(None)
        if not self._failure:
            self.comm.Free()
