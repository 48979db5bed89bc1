"""Makes an MPI job of ranks on one host that mpiexec did not start.

MPI needs a process manager, which a process finds through its environment and, under MPICH, one descriptor. So rank 0
has mpiexec start a placeholder for each rank, and each rank takes those over from its placeholder. The ranks stay the
children of whoever started them, with their arguments, queues and shared tensors. The placeholders and mpiexec end when
the last rank has.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator

from tallow.distributed._call import DistError, DistStoreError, describe_exit
from tallow.distributed._environment import outside_mpi
from tallow.distributed._store import Store

INSTALL = "run `pip install 'tallow[distributed]'`"
_START_SECONDS = 120
_SCHEDULERS = ("SLURM_", "PBS_", "LSB_", "PE_HOSTFILE")  # would make mpiexec spread the placeholders over hosts
_MANAGERS = ("PMI", "OMPI_", "OPAL_", "PRTE_", "ORTE_", "MPI", "HYDRA_", "I_MPI_")
_OPEN_MPI = {  # the placeholders only sleep, so they may outnumber the cores, and run as whoever the ranks do
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
_ONE_HOST = {"UCX_TLS": "self,sm", "FI_TCP_IFACE": "lo", "OMPI_MCA_btl": "^tcp"}  # ranks need not listen to the network


def _host() -> str:
    return f"{socket.gethostname()} {os.stat('/proc/self/ns/net').st_ino}"


def _start_placeholders(folder: str, size: int, store: Store) -> Callable[[], None]:
    """Starts mpiexec, and leaves its last words in the store if it ends. Returns what stops it."""
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if not (mpiexec := shutil.which("mpiexec", path=places)):
        raise DistError(f"CPU ranks need mpiexec, which was not found; {INSTALL}")
    program = os.path.join(os.path.dirname(__file__), "_seat.py")
    manager = subprocess.Popen(
        [os.path.realpath(mpiexec), "-n", str(size), sys.executable, "-I", "-S", program, folder],
        env=_OPEN_MPI | {name: value for name, value in outside_mpi().items() if not name.startswith(_SCHEDULERS)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )

    def report() -> None:
        words = manager.communicate()[0].decode(errors="replace")
        store.ask(changes={"mpiexec": f"{mpiexec} {describe_exit(manager.returncode)}:\n{words}"})

    threading.Thread(target=report, daemon=True).start()
    return manager.kill


def _take_seat(listener: socket.socket, store: Store) -> None:
    listener.settimeout(0.1)
    for _ in range(_START_SECONDS * 10):
        with contextlib.suppress(TimeoutError), listener.accept()[0] as seat, seat.makefile("rb") as rest:
            descriptors = socket.recv_fds(seat, 1, 1)[1]
            os.environ.update({name: value for name, value in json.load(rest).items() if name.startswith(_MANAGERS)})
            if descriptors:
                os.environ["PMI_FD"] = str(descriptors[0])
            return
        if (failure := store.ask(["mpiexec"])[0]) or store.gone:
            raise DistStoreError(failure or f"rank {min(store.gone)} exited while MPI was starting")
    raise DistStoreError(f"mpiexec did not start within {_START_SECONDS} s")


@contextlib.contextmanager
def seated(store: Store, size: int) -> Iterator[None]:
    """All ranks enter this together. Inside it MPI can be started, as if mpiexec had started this process."""
    everyone, before = range(size), dict(os.environ)
    with contextlib.ExitStack() as stack:
        own = stack.enter_context(tempfile.TemporaryDirectory(prefix="tallow-")) if store.rank == 0 else None
        hosts, folders = zip(*store.meet("starting MPI", everyone, [_host(), own]))
        if len(set(hosts)) > 1:
            names = ",".join(dict.fromkeys(host.split()[0] for host in hosts))
            raise DistError(
                "CPU ranks on several hosts must all be started by one mpiexec or srun, as in: "
                f"mpiexec -n {size} -hosts {names} tallow run {' '.join(sys.argv)}"
            )
        fcntl.lockf(os.open(f"{folders[0]}/lock", os.O_RDWR | os.O_CREAT), fcntl.LOCK_SH)  # held until exit
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        stack.callback(os.close, folder := os.open(folders[0], os.O_PATH))
        listener.bind(f"/proc/self/fd/{folder}/{store.rank}")  # the full path may be too long for a socket
        listener.listen()
        store.meet("starting mpiexec", everyone)
        with contextlib.ExitStack() as on_failure:
            if own:
                on_failure.callback(_start_placeholders(own, size, store))
            _take_seat(listener, store)
            store.meet("joining MPI", everyone)
            on_failure.pop_all()
    os.environ.update({name: value for name, value in _ONE_HOST.items() if name not in os.environ})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
