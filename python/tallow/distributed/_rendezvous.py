"""How launchers that were given no numbers find each other, as under torchrun's c10d back end.

The first launcher on the endpoint's host to take its port is host 0. Each other one sends it a line of JSON that
describes the job. When all are there, it answers each with [its number, the master's address, the master's port].
"""

from __future__ import annotations

import argparse
import contextlib
import select
import socket
import time

from tallow.distributed._call import DistNetworkError, DistStoreError, polls
from tallow.distributed._store import _GREETING_SECONDS, _listen, _receive, _send

_DEFAULT_PORT = 29400
_JOIN_SECONDS = 600.0


def _is_this_host(host: str) -> bool:
    with contextlib.suppress(OSError, UnicodeError):
        for family, _, _, _, address in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM):
            with contextlib.suppress(OSError), socket.socket(family) as probe:
                probe.bind(address)
                return True
    return False


def _admit(connection: socket.socket, job: str) -> bool:
    """A stranger is dropped, and a launcher of another job is told which job this is."""
    with contextlib.suppress(OSError, ValueError, RecursionError), connection.makefile("rb") as lines:
        connection.settimeout(_GREETING_SECONDS)
        if _receive(lines) == job:
            return True
        _send(connection, job)
    connection.close()
    return False


def _gather(listener: socket.socket, job: str, count: int, deadline: float) -> list[socket.socket]:
    """Waits for the other launchers. One that goes away gives up its place."""
    others: list[socket.socket] = []
    while len(others) < count - 1:
        ready = select.select([*others, listener], [], [], max(deadline - time.monotonic(), 0))[0]
        if not ready:
            for other in others:
                other.close()
            raise DistStoreError(f"only {len(others) + 1} of {count} hosts came to the rendezvous in time")
        if ready[0] is not listener:
            others.remove(ready[0])
            ready[0].close()
        elif _admit(connection := listener.accept()[0], job):
            others.append(connection)
    return others


def _join(endpoint: tuple[str, int], job: str, deadline: float) -> tuple[int, str, int]:
    for _ in polls(0.5):
        try:
            with (
                socket.create_connection(endpoint, _GREETING_SECONDS) as connection,
                connection.makefile("rb") as lines,
            ):
                connection.settimeout(max(deadline - time.monotonic(), 0.01))
                _send(connection, job)
                answer = _receive(lines)
            if isinstance(answer, str):
                raise DistStoreError(f"this is {job}, but the rendezvous is for {answer}")
            node, address, port = answer
            return int(node), str(address), int(port)
        except (OSError, ValueError, TypeError) as error:
            if time.monotonic() > deadline:
                reason = error if isinstance(error, OSError) else "its host gave up"
                raise DistNetworkError("no rendezvous at {}:{} in time: {}".format(*endpoint, reason)) from None
    raise AssertionError("polls never ends")


def meet(options: argparse.Namespace, master_port: int) -> tuple[int, str, int]:
    """Returns this host's number, and the master's address and port. `master_port` serves if this is host 0."""
    host, port = options.rdzv_endpoint or (options.master_addr, options.master_port)
    port, settings = port or _DEFAULT_PORT, options.rdzv_conf
    deadline = time.monotonic() + settings.get("join_timeout", settings.get("timeout", _JOIN_SECONDS))
    job = f"the job {options.rdzv_id!r} of {options.nnodes} hosts with {options.nproc_per_node} ranks each"
    listener = None
    if settings["is_host"] if "is_host" in settings else _is_this_host(host):
        with contextlib.suppress(DistNetworkError):  # another launcher on this host was first
            listener = _listen(host, port)
    if listener is None:
        return _join((host, port), job, deadline)
    master = options.local_addr or host, master_port
    with listener:
        others = _gather(listener, job, options.nnodes, deadline)
    for node, other in enumerate(others, start=1):
        with other, contextlib.suppress(OSError):  # the ranks will name one that has died since
            _send(other, [node, *master])
    return 0, *master
