"""The launcher: starts a host's ranks with torchrun's flags and variables, and ends them all if one fails."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from tallow import _alias, cuda
from tallow.distributed._call import describe_exit, polls
from tallow.distributed._environment import DEFAULT_PORT, LOOPBACK, Place, outside_mpi

_GRACE_SECONDS = 10.0  # between asking ranks to end and killing them
_PR_SET_PDEATHSIG = 1
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _nodes(text: str) -> int:
    if len(set(text.split(":"))) > 1:
        raise argparse.ArgumentTypeError("a number of nodes that changes is not supported")
    return _count(text.partition(":")[0])


def _processes(text: str) -> int:
    if text == "gpu" or (text == "auto" and cuda.is_available()):
        return cuda.device_count()
    return len(os.sched_getaffinity(0)) if text in ("cpu", "auto") else _count(text)


def _parser() -> argparse.ArgumentParser:
    about = "Starts this host's ranks. An option's default may be given in a variable, such as PET_NPROC_PER_NODE."
    parser = argparse.ArgumentParser("tallow run", description=about, allow_abbrev=False)

    def add(names: str, summary: str, **options: Any) -> None:
        if (given := os.environ.get(f"PET_{names.split()[0].replace('-', '_').upper()}")) is not None:
            options["default"] = given not in ("", "0") if "action" in options else given
        spellings = dict.fromkeys(f"--{each}" for name in names.split() for each in (name, name.replace("-", "_")))
        parser.add_argument(*spellings, help=summary, **options)

    add("nproc-per-node nproc", "ranks on this host: a number, gpu, cpu or auto", type=_processes, default=1)
    add("nnodes nnode", "hosts in the job; each runs this command", type=_nodes, default=1)
    add("node-rank", "this host's number, from 0", type=_count)
    add("master-addr", f"the address of host 0 (default: {LOOPBACK})")
    add("master-port", f"its port (default: a free one, or {DEFAULT_PORT} for several hosts)", type=_count)
    add("standalone", "one host, on loopback and a free port", action="store_true")
    add("rdzv-endpoint", "HOST[:PORT], in place of --master-addr and --master-port")
    add("rdzv-backend", "either gives Tallow's one rendezvous", choices=["static", "c10d"])
    add("rdzv-id", "the value of TORCHELASTIC_RUN_ID", default="none")
    add("max-restarts", "how often to start this host's ranks again after a failure", type=_count, default=0)
    add("no-python", "the program is an executable, not a Python script", action="store_true")
    parser.add_argument("-m", "--module", action="store_true", help="the program is a module")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser


def _reserve_port(holder: socket.socket) -> int:
    """Keeps a free port from other programs. The holder does not listen, so rank 0 still can."""
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return int(holder.getsockname()[1])


def _master(options: argparse.Namespace, parser: argparse.ArgumentParser, holder: socket.socket) -> dict[str, str]:
    host, port = options.master_addr, options.master_port
    if options.rdzv_endpoint:
        name, colon, number = options.rdzv_endpoint.rpartition(":")
        host, port = (name.strip("[]"), int(number)) if colon and number.isdecimal() else (options.rdzv_endpoint, port)
    if options.nnodes > 1 and (options.standalone or not host or options.node_rank is None):
        parser.error("--nnodes above 1 needs --master-addr and --node-rank, and cannot go with --standalone")
    if options.standalone:
        host = port = None
    port = port or (DEFAULT_PORT if options.nnodes > 1 else _reserve_port(holder))
    return {"MASTER_ADDR": host or LOOPBACK, "MASTER_PORT": str(port)}


def _variables(place: Place) -> dict[str, str]:
    numbers = {"RANK": place.rank, "WORLD_SIZE": place.size, "LOCAL_RANK": place.local_rank}
    if place.local_size:
        numbers |= {"LOCAL_WORLD_SIZE": place.local_size, "GROUP_RANK": place.rank // place.local_size}
        numbers["GROUP_WORLD_SIZE"] = -(-place.size // place.local_size)
    numbers |= {"ROLE_RANK": place.rank, "ROLE_WORLD_SIZE": place.size}
    if place.local_size > 1 and "OMP_NUM_THREADS" not in os.environ:
        numbers["OMP_NUM_THREADS"] = 1
    return {name: str(number) for name, number in numbers.items()}


def _signal_all(ranks: Sequence[subprocess.Popen[bytes]], number: int) -> None:
    """Each rank leads a process group, which holds its data loader's workers too."""
    for process in ranks:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def _supervise(commands: dict[int, tuple[list[str], dict[str, str]]]) -> tuple[int, bool]:
    """Runs ranks until all have succeeded or one has failed. Returns the exit status, and whether a signal came."""
    ranks: dict[int, subprocess.Popen[bytes]] = {}
    prctl, awaited, status, stop = ctypes.CDLL(None).prctl, {signal.SIGCHLD, *_STOPS}, 0, None
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        for rank, (command, variables) in commands.items():
            ranks[rank] = subprocess.Popen(
                command, env=variables, close_fds=False, start_new_session=True, preexec_fn=prepare
            )
        while not status and any(process.returncode is None for process in ranks.values()):
            if (number := signal.sigwait(awaited)) != signal.SIGCHLD:
                status, stop = 128 + number, number
            for rank, process in ranks.items():
                if not stop and (code := process.poll()):
                    print(f"tallow run: rank {rank} {describe_exit(code)}", file=sys.stderr, flush=True)
                    status = status or (code if code > 0 else 128 - code)
    except OSError as error:
        print(f"tallow run: cannot start {error.filename}: {error.strerror}", file=sys.stderr)
        status = 127
    finally:
        _signal_all(processes := list(ranks.values()), stop or signal.SIGTERM)
        _signal_all(processes, signal.SIGCONT)
        next(t for t in polls(0.05) if t > _GRACE_SECONDS or all(each.poll() is not None for each in processes))
        _signal_all(processes, signal.SIGKILL)
        for process in processes:
            process.wait()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return status, stop is not None


def run_under_mpi(place: Place, arguments: list[str]) -> int:
    """Runs the one rank that mpiexec meant this process to be. It is a child, so that its death can be reported."""
    master = {"MASTER_ADDR": LOOPBACK, "MASTER_PORT": str(DEFAULT_PORT)} if place.local_size == place.size else {}
    return _supervise({place.rank: ([sys.executable, *arguments], {**master, **os.environ, **_variables(place)})})[0]


def main(arguments: Sequence[str] | None = None, passes_local_rank: bool = False) -> int:
    """Launches as torchrun does, and returns the exit status."""
    parser = _parser()
    if passes_local_rank:
        parser.add_argument("--use-env", "--use_env", action="store_true", help="do not pass --local-rank")
    options = parser.parse_args(arguments)
    count, node = options.nproc_per_node, options.node_rank or 0
    if count < 1 or node >= options.nnodes or (options.module and options.no_python):
        parser.error("--nproc-per-node must be at least 1, --node-rank below --nnodes, and -m without --no-python")
    program = [*([] if options.no_python else [sys.executable, "-u"]), *["-m"] * options.module, options.program]
    _alias.export()
    for restart in range(options.max_restarts + 1):
        holder = socket.socket()
        shared = outside_mpi() | _master(options, parser, holder) | {"TORCHELASTIC_RUN_ID": options.rdzv_id}
        shared |= {"TORCHELASTIC_RESTART_COUNT": str(restart), "TORCHELASTIC_MAX_RESTARTS": str(options.max_restarts)}
        commands = {}
        for local in range(count):
            place = Place(node * count + local, options.nnodes * count, local, count)
            extra = [f"--local-rank={local}"] if passes_local_rank and not options.use_env else []
            commands[place.rank] = [*program, *extra, *options.arguments], shared | _variables(place)
        with holder:
            status, interrupted = _supervise(commands)
        if status == 0 or interrupted:
            break
    return status


if __name__ == "__main__":
    sys.exit(main())
