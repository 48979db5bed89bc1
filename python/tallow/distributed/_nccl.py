"""Collectives on GPUs, through NCCL.

A call is launched and not waited for, so nothing is checked on its way. A thread keeps watch instead. It shows the
group's latest signatures at the rendezvous, compares them with the first rank's, and ends the process if they differ or
if a call outlasts the timeout: the caller may by then be waiting for the GPU, where no exception can reach it.
"""

from __future__ import annotations

import atexit
import collections
import dataclasses
import datetime
import os
import sys
import threading
import time
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tallow import _C, _core, cuda
from tallow.distributed._call import LINGER_SECONDS, Call, DistBackendError, ReduceOp, Work, name_ranks, polls

if TYPE_CHECKING:
    from tallow.distributed._store import Store

_WATCH_SECONDS = 0.5
_HISTORY = 256


@dataclasses.dataclass
class _Flight:
    """A call that the GPU may not have finished."""

    signature: str
    peers: Sequence[int]
    number: int  # among the group's collectives, or 0 for an exchange between some of its ranks
    event: Any
    started: float
    call: Call | None  # keeps the tensors' memory from the caller's stream until that has waited
    launching: bool = True  # a first call connects to the other ranks, and so waits for them

    def landed(self) -> bool:
        return not self.launching and _C._event_reached(self.event)


class _Work(Work):
    def __init__(self, call: Call, flight: _Flight, device: _core.device) -> None:
        super().__init__(call.outputs)
        self._flight, self._device = flight, device

    def is_completed(self) -> bool:
        return self._flight.landed()

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        flight = self._flight
        for elapsed in polls() if timeout else ():
            if flight.landed():
                break
            if timeout and elapsed > timeout.total_seconds():
                raise DistBackendError(f"{name_ranks(flight.peers)} did not finish {flight.signature} within {timeout}")
        _C._event_wait(flight.event, _C._current_stream(self._device))
        flight.call = None
        return True


def _launch(communicator: object, call: Call, places: Sequence[int] | dict[int, int]) -> None:
    outputs, how = call.outputs, call.op.value
    if how > ReduceOp.AVG.value:
        raise ValueError(f"NCCL has no ReduceOp.{call.op.name}")
    if call.kind == "all_reduce":
        _C._all_reduce(communicator, outputs, how, call.same_shapes)
    elif call.kind == "broadcast":
        _C._broadcast_from(communicator, outputs, call.root, call.same_shapes)
    elif call.kind == "reduce":
        _C._reduce_to(communicator, outputs, how, call.root)
    elif call.kind == "reduce_scatter":
        _C._reduce_scatter(communicator, outputs[0], call.inputs[0], how)
    elif call.kind == "all_gather" and len(outputs) == 1:
        _C._all_gather(communicator, outputs[0], call.inputs[0])
    elif call.kind == "all_gather":
        whole = outputs[0].new_empty(len(outputs), outputs[0].numel())
        _C._all_gather(communicator, whole, call.inputs[0])
        for output, row in zip(outputs, whole):
            output.data.copy_(row.view(output.shape))
    else:
        sources = [places[source] for source in call.sources if source is not None]
        _C._exchange(communicator, call.inputs, [places[rank] for rank in call.to], outputs, sources)


class Engine:
    """Carries out one group's calls. `ranks` and `rank` are numbers in the whole job."""

    def __init__(self, name: str, ranks: Sequence[int], rank: int, timeout: float, store: Store | None) -> None:
        self._name, self._ranks, self._rank, self._timeout, self._store = name, ranks, rank, timeout, store
        self._others = [other for other in ranks if other != rank]
        self._device: _core.device | None = None
        self._channels: dict[tuple[int, ...], tuple[object, cuda.Stream]] = {}
        self._count = self._checksum = 0
        self._history: collections.deque[tuple[int, int, str]] = collections.deque(maxlen=_HISTORY)
        self._flying: collections.deque[_Flight] = collections.deque()
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="tallow watch", daemon=True)
        self._watcher.start()
        atexit.register(self._at_exit, os.getpid())

    def _channel(self, members: tuple[int, ...], device: _core.device) -> tuple[object, cuda.Stream]:
        """The communicator of some ranks, and the stream for its asynchronous calls."""
        self._device = self._device or device
        if device != self._device:
            raise ValueError(f"this rank has joined the group with {self._device}, but a tensor is on {device}")
        if members not in self._channels:
            with cuda.device(device):
                identity = _C._communicator_id() if members[0] == self._rank else ""
            if self._store and len(members) > 1:
                what = f"the first NCCL call of {name_ranks(members)} in group {self._name}"
                identity = self._store.meet(what, members, identity)[0]
            communicator = _C._communicator_new(identity, members.index(self._rank), len(members), device)
            self._channels[members] = communicator, cuda.Stream(device, priority=-1)
        return self._channels[members]

    def start(self, call: Call, async_op: bool) -> Work:
        members, peers = tuple(self._ranks), self._others
        places: Any = range(len(members))
        if None in call.sources:
            raise ValueError("NCCL cannot receive from any rank: give src")
        if call.tag is not None:
            named = {*call.to, *(source for source in call.sources if source is not None)}
            peers = [members[place] for place in named]
            if not call.batched:  # the rest of the group may never make a call
                pair = sorted({*named, members.index(self._rank)})
                members, places = tuple(members[place] for place in pair), {p: i for i, p in enumerate(pair)}
        communicator, side = self._channel(members, device := (call.outputs or call.inputs)[0].device)
        if call.tag is None:  # noted first, since a call that does not match may never return from its launch
            self._count, self._checksum = self._count + 1, zlib.crc32(call.signature.encode(), self._checksum)
            self._history.append((self._count, self._checksum, call.signature))
        stream, event = _C._current_stream(device), _C._event_new(device, False)  # bare handles cost the host least
        if async_op:
            _C._event_record(event, stream)
            _C._event_wait(event, side)
            _C._set_current_stream(side)
        number = self._count if call.tag is None else 0
        self._flying.append(flight := _Flight(call.signature, peers, number, event, time.monotonic(), call))
        try:
            _launch(communicator, call, places)
            _C._event_record(event, side if async_op else stream)
        finally:
            flight.launching = False
            _C._set_current_stream(stream)
        return _Work(call, flight, device)

    def _key(self, rank: int) -> str:
        return f"calls of group {self._name}/{rank}"

    def _mismatch(self, others: Sequence[int]) -> tuple[str | None, dict[int, int]]:
        """Shows this rank's calls. Returns how another's differ, if they do, and how many each has made."""
        own = list(self._history.copy())
        keys = [self._key(rank) for rank in others]
        histories = self._store.ask(keys, {self._key(self._rank): own}) if self._store else []
        made = {number: (checksum, signature) for number, checksum, signature in own}
        for rank, history in zip(others, histories):
            for number, checksum, theirs in history or ():
                if number in made and checksum != made[number][0]:
                    if theirs == made[number][1]:
                        return f"rank {rank} and rank {self._rank} made different calls before {theirs}", {}
                    return f"rank {rank} called {theirs} while rank {self._rank} called {made[number][1]}", {}
        return None, {rank: history[-1][0] if history else 0 for rank, history in zip(others, histories)}

    def _trouble(self) -> str | None:
        while self._flying and self._flying[0].landed():
            self._flying.popleft()
        oldest = self._flying[0] if self._flying else None
        waited = time.monotonic() - oldest.started if oldest else 0.0
        mismatch, counts = self._mismatch(self._others if waited > self._timeout else self._others[:1])
        if mismatch or not oldest:
            return mismatch
        lost = self._store.gone.intersection(oldest.peers) if self._store else set()
        broken = None
        try:
            for communicator, _ in list(self._channels.values()):
                _C._communicator_check(communicator)
        except RuntimeError as error:
            broken = f"rank {self._rank} lost {name_ranks(lost or oldest.peers)} in {oldest.signature}: {error}"
        if oldest.landed():  # meanwhile, so its other ranks had every right to leave
            return None
        if lost and waited > min(LINGER_SECONDS, self._timeout):
            return f"{name_ranks(lost)} exited while rank {self._rank} was waiting in {oldest.signature}"
        if waited <= self._timeout:
            return broken
        late = [rank for rank, count in counts.items() if count < oldest.number]
        verb = "arrive at" if late else "finish"
        return f"{name_ranks(late or oldest.peers)} did not {verb} {oldest.signature} within {self._timeout:g} s"

    def _watch(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(_WATCH_SECONDS)
            try:
                trouble = self._trouble()
            except RuntimeError as error:
                trouble = f"the GPU of rank {self._rank} has failed: {error}"
            if trouble:
                print(f"tallow.distributed: {trouble}", file=sys.stderr, flush=True)
                os._exit(1)

    def _at_exit(self, pid: int) -> None:
        if pid == os.getpid() and not hasattr(sys, "last_value"):
            self._drain()

    def _drain(self) -> None:
        for flight in self._flying.copy():
            next(elapsed for elapsed in polls() if flight.landed())
        self._closed.set()
        self._watcher.join()

    def close(self) -> None:
        atexit.unregister(self._at_exit)
        self._drain()
        for members in sorted(self._channels):
            _C._communicator_free(self._channels.pop(members)[0])
