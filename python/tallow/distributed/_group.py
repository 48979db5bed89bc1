"""Process groups: joining the job, and choosing an engine for each call."""

from __future__ import annotations

import collections
import contextlib
import datetime
import importlib.util
import os
import urllib.parse
from collections.abc import Sequence
from typing import Any, Protocol

from tallow import _C, _core, cuda
from tallow._files import atomic_write
from tallow.distributed import _mpi, _nccl
from tallow.distributed._call import Call, Work
from tallow.distributed._environment import DEFAULT_PORT, LOOPBACK, mpi_place
from tallow.distributed._store import Server, Store

default_pg_timeout = datetime.timedelta(minutes=30)
_NCCL_TIMEOUT = datetime.timedelta(minutes=10)
_LIBRARY_NCCL = 4  # in tl_library


class Backend(str):
    """The names of the back ends. "gloo" and "mpi" are both served by MPI."""

    GLOO, NCCL, MPI, UNDEFINED = "gloo", "nccl", "mpi", "undefined"

    def __new__(cls, name: str) -> Any:
        return name.lower()


def _engines_for(backend: str) -> dict[str, str]:
    """The engine, "mpi" or "nccl", for each type of device."""
    short = {"gloo": "cpu:gloo,cuda:gloo", "mpi": "cpu:mpi,cuda:mpi", "nccl": "cuda:nccl"}
    pairs = [entry.split(":") for entry in short.get(backend, backend).replace(" ", "").split(",")]
    if any(":".join(pair) not in ",".join(short.values()).split(",") for pair in pairs):
        raise ValueError(f"there is no back end {backend!r}; there are gloo, mpi, nccl and 'cpu:gloo,cuda:nccl'")
    return {device: "nccl" if name == "nccl" else "mpi" for device, name in pairs}


class _Engine(Protocol):
    def start(self, call: Call, async_op: bool) -> Work: ...

    def close(self) -> None: ...


class _Alone:
    """The engine of a group of one, which needs no MPI."""

    def start(self, call: Call, async_op: bool) -> Work:
        for output, source in zip(call.outputs, call.inputs):
            output.data.copy_(source.data.reshape(output.shape))
        return Work(call.outputs)

    def close(self) -> None:
        pass


class ProcessGroup:
    """Some of the job's ranks, which make collective calls together."""

    def __init__(self, job: _Job, ranks: Sequence[int], backend: str | None, timeout: float) -> None:
        self._job, self._ranks, self._timeout = job, list(ranks), timeout
        self._named_backend, self.group_desc = backend, "default_pg"
        self._backend = backend or ("cpu:gloo,cuda:nccl" if cuda.is_available() else "gloo")
        self._kinds = _engines_for(self._backend)
        self._engines: dict[str, _Engine] = {}
        job.made[tuple(ranks)] += 1
        self.group_name = f"{ranks[0]}-{hash(tuple(ranks)) % 16**8:x}-{job.made[tuple(ranks)]}"

    def _open(self) -> None:
        """Every rank of the job comes here. MPI starts with all of them, unless it may never be needed."""
        job, wants_mpi = self._job, "mpi" in self._kinds.values()
        if wants_mpi and len(self._ranks) > 1 and (self._named_backend or "nccl" not in self._kinds.values()):
            _mpi.start(job.rank, job.size, None if job.under_mpi else job.store())
            if job.rank in self._ranks:
                self._engine("mpi")
        if "nccl" in self._kinds.values():
            if not cuda.is_available():
                raise ValueError("the nccl back end needs a GPU, and none was found; gloo serves the CPU")
            job.store()

    def _engine(self, kind: str) -> _Engine:
        if kind not in self._engines:
            job = self._job
            if kind == "nccl":
                self._engines[kind] = _nccl.Engine(self.group_name, self._ranks, job.rank, self._timeout, job.store())
            elif len(self._ranks) == 1:
                self._engines[kind] = _Alone()
            else:
                store = None if job.under_mpi else job.store()
                self._engines[kind] = _mpi.Engine(
                    _mpi.start(job.rank, job.size, store), self._ranks, self._timeout, store
                )
        return self._engines[kind]

    def _start(self, call: Call, async_op: bool) -> Work:
        """Starts a call, and waits for it too unless `async_op`."""
        if self not in self._job.groups:
            raise ValueError(f"{call.signature}: the process group has been destroyed")
        device = (call.outputs or call.inputs)[0].device
        if device.type not in self._kinds:
            raise RuntimeError(f"{call.signature}: the back end {self._backend} takes no tensor on {device}")
        work = self._engine(self._kinds[device.type]).start(call, async_op)
        if not async_op:
            work.wait()
        return work

    def _device(self) -> _core.device:
        """Where the tensors go that a call makes for itself."""
        if "cpu" in self._kinds and (self._named_backend or self._kinds.get("cuda") != "nccl"):
            return _core.device("cpu")
        return self._job.device or _core.device("cuda", cuda.current_device())

    def _close(self) -> None:
        self._job.groups.remove(self)
        for engine in self._engines.values():
            engine.close()

    def rank(self) -> int:
        """Returns this process's number within the group."""
        return self._ranks.index(self._job.rank)

    def size(self) -> int:
        """Returns how many ranks the group has."""
        return len(self._ranks)

    def name(self) -> str:
        """Returns the name of the group's back end."""
        return self._backend

    def __deepcopy__(self, memo: object) -> ProcessGroup:
        return self

    def __reduce__(self) -> Any:
        raise TypeError("a ProcessGroup cannot be pickled: it belongs to the processes that made it")


def _variable(name: str, default: object = None) -> str:
    if not (value := os.environ.get(name) or ("" if default is None else str(default))):
        raise ValueError(f"init_process_group: {name} is not set; `tallow run --nproc-per-node N` sets it")
    return value


def _number(name: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise ValueError(f"init_process_group: {name} must be a whole number, not {text!r}")
    return int(text)


class _Job:
    """All the ranks, as this one sees them."""

    def __init__(self, init_method: str, rank: int, size: int, timeout: float, device: _core.device | None) -> None:
        self._url = url = urllib.parse.urlparse(init_method)
        if url.scheme not in ("env", "tcp", "file") or (url.scheme == "tcp" and not (url.hostname and url.port)):
            raise ValueError(f"init_method must be env://, tcp://HOST:PORT or file:///PATH, not {init_method!r}")
        self._place = place = mpi_place()
        query = dict(urllib.parse.parse_qsl(url.query))
        if rank < 0:
            rank = _number("RANK", query.get("rank") or _variable("RANK", place and place.rank))
        if size <= 0:
            size = _number("WORLD_SIZE", query.get("world_size") or _variable("WORLD_SIZE", place and place.size))
        if rank >= size:
            raise ValueError(f"init_process_group: there is no rank {rank} in a world of {size}")
        self.rank, self.size, self.device, self._timeout = rank, size, device, timeout
        self.under_mpi = place is not None and place[:2] == (rank, size)
        self.groups: list[ProcessGroup] = []  # the first is the whole world
        self.made: collections.Counter[tuple[int, ...]] = collections.Counter()
        self._store: Store | None = None
        self._opened = contextlib.ExitStack()

    def _address(self) -> tuple[str, int]:
        if self._url.scheme == "tcp":
            return str(self._url.hostname), int(self._url.port or 0)
        if self._url.scheme == "file":
            return os.environ.get("MASTER_ADDR", LOOPBACK), 0
        one_host = not (self.under_mpi and self._place and 0 < self._place.local_size < self.size)
        host = _variable("MASTER_ADDR", LOOPBACK if one_host else None)
        if not 0 < (port := _number("MASTER_PORT", _variable("MASTER_PORT", DEFAULT_PORT))) < 65536:
            raise ValueError(f"init_process_group: MASTER_PORT must be from 1 to 65535, not {port}")
        return host, port

    def _address_in_file(self) -> tuple[str, int]:
        with open(self._url.path) as file:
            host, port = file.read().split()
        return host, int(port)

    def store(self) -> Store | None:
        """The rendezvous. All ranks ask for it together the first time. A job of one has none."""
        if self._store is None and self.size > 1:
            (host, port), in_file = self._address(), self._url.scheme == "file"
            if self.rank == 0:
                self._opened.callback((server := Server(host, port, self.size)).close)
                if in_file:
                    with atomic_write(self._url.path) as file:
                        file.write(f"{host} {server.port}".encode())
            address = self._address_in_file if in_file else lambda: (host, port)
            self._store = Store(address, self.rank, self.size, self._timeout)
            self._opened.callback(self._store.close)
            self._store.meet("init_process_group", range(self.size))
            if in_file and self.rank == 0:
                os.unlink(self._url.path)
        return self._store

    def close(self) -> None:
        with self._opened:
            while self.groups:
                self.groups[-1]._close()


_job: _Job | None = None


class _Members(type):
    @property
    def WORLD(cls) -> ProcessGroup | None:
        """The group of all ranks, or None before `init_process_group`."""
        return _job.groups[0] if _job else None


class GroupMember(metaclass=_Members):
    """Has the group `WORLD`, and the value that `new_group` gives to the ranks that it leaves out."""

    NON_GROUP_MEMBER: Any = -100


class group(metaclass=_Members):
    """Has the group `WORLD`."""


def _get_default_group() -> ProcessGroup:
    if _job is None:
        raise ValueError("Default process group has not been initialized: call init_process_group first")
    return _job.groups[0]


def _member(group: ProcessGroup | None) -> ProcessGroup | None:
    """The group that an argument means, or None if this rank is outside it."""
    if group is None or isinstance(group, ProcessGroup):
        return group or _get_default_group()
    if group != GroupMember.NON_GROUP_MEMBER:
        raise TypeError(f"group must be a ProcessGroup, not {type(group).__name__}")
    return None


def _own(group: ProcessGroup | None) -> ProcessGroup:
    if (found := _member(group)) is None:
        raise ValueError(f"rank {get_rank()} is not in that process group")
    return found


def _seconds(timeout: datetime.timedelta | None, backend: str | None) -> float:
    if timeout is not None and not isinstance(timeout, datetime.timedelta):
        raise TypeError(f"timeout must be a datetime.timedelta, not {type(timeout).__name__}")
    return (timeout or (_NCCL_TIMEOUT if backend == "nccl" else default_pg_timeout)).total_seconds()


def _refuse(function: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value:
            raise NotImplementedError(f"{function}: the argument {name} is not supported")


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: datetime.timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: None = None,
    group_name: str = "",
    pg_options: None = None,
    device_id: _core.device | int | None = None,
) -> None:
    """Joins this process to the job, and waits for the other ranks to join."""
    global _job
    if _job:
        raise ValueError("init_process_group was called twice, with no destroy_process_group in between")
    _refuse("init_process_group", store=store, group_name=group_name, pg_options=pg_options)
    backend = None if backend in (None, Backend.UNDEFINED) else str(backend).lower()
    if backend == "mpi" and (place := mpi_place()):
        rank, world_size = place[:2]
    elif backend == "mpi" and world_size <= 0 and "WORLD_SIZE" not in os.environ:
        rank, world_size = 0, 1
    device = _core.device("cuda", device_id) if isinstance(device_id, int) else device_id
    seconds = _seconds(timeout, backend)
    job = _Job(init_method or "env://", rank, world_size, seconds, device)
    try:
        job.groups.append(ProcessGroup(job, range(job.size), backend, seconds))
        job.groups[0]._open()
    except BaseException:
        job.close()
        raise
    _job = job


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: datetime.timedelta | None = None,
    backend: str | None = None,
    pg_options: None = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: None = None,
) -> ProcessGroup:
    """Makes a group of some ranks. Every rank calls it, or with `use_local_synchronization` at least those named."""
    _refuse("new_group", pg_options=pg_options, device_id=device_id)
    world = _get_default_group()
    job, backend = world._job, backend.lower() if backend else world._named_backend
    members = sorted(map(int, range(job.size) if ranks is None else ranks))
    if not members or len(set(members)) < len(members) or not 0 <= members[0] <= members[-1] < job.size:
        raise ValueError(f"new_group: ranks must be different numbers below {job.size}, not {members}")
    made = ProcessGroup(job, members, backend, _seconds(timeout, backend) if timeout else world._timeout)
    made.group_desc = group_desc or "undefined"
    made._open()
    if job.rank not in members:
        return GroupMember.NON_GROUP_MEMBER  # type: ignore[no-any-return]
    job.groups.append(made)
    return made


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Waits for a group's calls and frees it. Without a group, leaves the job."""
    global _job
    if (found := _member(group)) is _get_default_group():
        job, _job = _get_default_group()._job, None
        job.close()
    elif found:
        found._close()


def is_available() -> bool:
    """Returns True: every build has this package, and a missing engine is named when it is needed."""
    return True


def is_initialized() -> bool:
    """Tells whether this process has joined a job."""
    return _job is not None


def is_mpi_available() -> bool:
    """Tells whether mpi4py, which serves the back ends "mpi" and "gloo", is installed."""
    return importlib.util.find_spec("mpi4py") is not None


is_gloo_available = is_mpi_available


def is_nccl_available() -> bool:
    """Tells whether there is a GPU, and NCCL can be loaded."""
    return cuda.is_available() and _C._library_version(_LIBRARY_NCCL) > 0


def is_backend_available(backend: str) -> bool:
    """Tells whether the named back end can be used."""
    name = backend.lower()
    return is_nccl_available() if name == "nccl" else name in ("gloo", "mpi") and is_mpi_available()


def is_torchelastic_launched() -> bool:
    """Tells whether the launcher started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def get_default_backend_for_device(device: str | _core.device) -> str:
    """Returns the back end that suits a device."""
    return "nccl" if _core.device(device).type == "cuda" else "gloo"


def get_backend(group: ProcessGroup | None = None) -> str:
    """Returns the name of a group's back end."""
    return _own(group).name()


def get_rank(group: ProcessGroup | None = None) -> int:
    """Returns this process's number in a group, or -1 if it is outside it."""
    return found.rank() if (found := _member(group)) else -1


def get_world_size(group: ProcessGroup | None = None) -> int:
    """Returns how many ranks a group has, or -1 if this process is outside it."""
    return found.size() if (found := _member(group)) else -1


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """Returns this process's number among those on its host."""
    if "LOCAL_RANK" not in os.environ and fallback_rank is None:
        raise RuntimeError("LOCAL_RANK is not set, and no fallback_rank was given")
    return int(os.environ.get("LOCAL_RANK", fallback_rank or 0))


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """Returns the numbers that a group's ranks have in the job."""
    return list(_own(group)._ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    """Turns a rank's number in the job into its number in a group."""
    if global_rank not in (ranks := _own(group)._ranks):
        raise ValueError(f"rank {global_rank} is not in the group, which has the ranks {ranks}")
    return ranks.index(global_rank)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    """Turns a rank's number in a group into its number in the job."""
    if not 0 <= group_rank < len(ranks := _own(group)._ranks):
        raise ValueError(f"there is no rank {group_rank} in a group of {len(ranks)}")
    return ranks[group_rank]
