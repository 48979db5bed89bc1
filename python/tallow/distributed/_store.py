"""The rendezvous: a table of short JSON values that rank 0 serves. No tensor passes through it, and no pickle.

A client's first line is [rank, world size]. Each later one is [values to set, keys to get], and the answer is [their
values, the ranks whose connections have closed].
"""

from __future__ import annotations

import contextlib
import ipaddress
import json
import os
import socket
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO

from tallow.distributed._call import DistNetworkError, DistStoreError, name_ranks, polls
from tallow.distributed._environment import LOOPBACK

_LONGEST_LINE = 16 << 20
_GREETING_SECONDS = 5.0
_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_in_child() -> None:
    """Were a data loader's workers to keep a rank's connections open, its death would go unseen."""
    for connection in _sockets:
        if connection.fileno() >= 0:
            os.close(connection.detach())


os.register_at_fork(after_in_child=_close_in_child)


def _send(connection: socket.socket, message: object) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def _receive(lines: BinaryIO) -> Any:
    return json.loads(lines.readline(_LONGEST_LINE))


def _listen(host: str, port: int) -> socket.socket:
    """Listens on the master address if it is one of this host's. A name may mean another address to other hosts."""
    host = LOOPBACK if host == "localhost" else host
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        with socket.socket(family) as probe:
            probe.bind((host, 0))
    except (ValueError, OSError):
        host, family = "", socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise DistNetworkError(f"rank 0 cannot listen on port {port} ({error}); choose another MASTER_PORT") from None


class Server:
    """Serves the table, with a thread for each rank."""

    def __init__(self, host: str, port: int, size: int) -> None:
        self._listener, self._size = _listen(host, port), size
        self.port: int = self._listener.getsockname()[1]
        self._values: dict[str, Any] = {}
        self._joined: dict[int, socket.socket] = {}
        self._gone: list[int] = []
        _sockets.add(self._listener)
        threading.Thread(target=self._accept, name="tallow rendezvous", daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection = self._listener.accept()[0]
                _sockets.add(connection)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        nonsense = (OSError, ValueError, TypeError, RecursionError)
        with connection, connection.makefile("rb") as lines, contextlib.suppress(*nonsense):
            connection.settimeout(_GREETING_SECONDS)
            rank, size = _receive(lines)
            if rank not in self._joined and (size != self._size or rank not in range(size)):
                return _send(connection, self._size)
            if self._joined.setdefault(rank, connection) is not connection:
                return _send(connection, "taken")
            try:
                _send(connection, "welcome")
                connection.settimeout(None)
                while True:
                    changes, keys = _receive(lines)
                    self._values.update(changes)
                    _send(connection, [[self._values.get(key) for key in keys], self._gone])
            finally:
                self._gone.append(rank)

    def close(self) -> None:
        for connection in (self._listener, *self._joined.values()):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Store:
    """One rank's connection to the table. `address` is asked anew for each attempt, since rank 0 may be late."""

    def __init__(self, address: Callable[[], tuple[str, int]], rank: int, size: int, timeout: float) -> None:
        self.rank, self.timeout = rank, timeout
        self.gone: set[int] = set()  # as of the last request
        self._lock = threading.Lock()
        for elapsed in polls(0.2):
            where = ""
            try:
                where = " at {}:{}".format(*(host_and_port := address()))
                self._connect(host_and_port, size)
                break
            except (OSError, ValueError) as error:
                if elapsed > timeout:
                    raise DistNetworkError(
                        f"rank {rank} could not join rank 0{where} in {timeout:g} s: {error}"
                    ) from None

    def _connect(self, address: tuple[str, int], size: int) -> None:
        with contextlib.ExitStack() as opened:
            self._connection = opened.enter_context(socket.create_connection(address, _GREETING_SECONDS))
            self._lines = opened.enter_context(self._connection.makefile("rb"))
            # To give up on a slow answer and come again would be to find this rank's place taken.
            self._connection.settimeout(max(self.timeout, _GREETING_SECONDS))
            _send(self._connection, [self.rank, size])
            answer = _receive(self._lines)
            if isinstance(answer, int):
                raise DistStoreError(f"rank {self.rank} has a world size of {size}, but rank 0 has one of {answer}")
            if answer != "welcome":  # perhaps by this very process, in a group that rank 0 has yet to destroy
                raise ValueError(f"another process has joined as rank {self.rank}")
            _sockets.add(self._connection)
            opened.pop_all()

    def ask(self, keys: Sequence[str] = (), changes: Mapping[str, Any] | None = None) -> list[Any]:
        """Sets some values and gets others, with None for what is not there. Without rank 0 nothing is."""
        with self._lock:
            try:
                _send(self._connection, [changes or {}, keys])
                values, gone = _receive(self._lines)
            except (OSError, ValueError):
                values, gone = [None] * len(keys), [0]
            self.gone = self.gone.union(gone)
            return list(values)

    def _collect(self, what: str, keys: Mapping[int, str]) -> list[Any]:
        for elapsed in polls(0.1):
            gone = self.gone  # from before the question, so that all that they set is in the answer
            values = self.ask(list(keys.values()))
            missing = {rank for rank, value in zip(keys, values) if value is None}
            if not missing:
                break
            if lost := gone & {0} or gone & missing:
                raise DistStoreError(f"{what}: {name_ranks(lost)} exited while rank {self.rank} was waiting")
            if elapsed > self.timeout:
                raise DistStoreError(f"{what}: {name_ranks(missing)} did not arrive within {self.timeout:g} s")
        return values

    def meet(self, what: str, ranks: Sequence[int], value: object = True) -> list[Any]:
        """Waits for all these ranks, and returns the value that each brought. `what` must be new each time."""
        self.ask(changes={f"{what}/{self.rank}": value})
        values = self._collect(what, {rank: f"{what}/{rank}" for rank in ranks})
        self.ask(changes={f"{what}/{self.rank}/done": True})
        if self.rank == 0:  # it must not exit before the others have their answers
            self._collect(what, {rank: f"{what}/{rank}/done" for rank in ranks})
        return values

    def close(self) -> None:
        with self._lock:
            self._lines.close()
            self._connection.close()
