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

from tallow import _alias
from tallow.distributed._call import DistError, describe_exit, polls
from tallow.distributed._environment import DEFAULT_PORT, LOOPBACK, Place, outside_mpi
from tallow.distributed._logs import Logs
from tallow.distributed._options import get_args_parser as get_args_parser
from tallow.distributed._options import settle
from tallow.distributed._rendezvous import meet

_PR_SET_PDEATHSIG = 1
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

_Commands = dict[int, tuple[list[str], dict[str, str]]]  # for each rank, with its variables


def _reserve_port(holder: socket.socket) -> int:
    """Keeps a free port from other programs. The holder does not listen, so rank 0 still can."""
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return int(holder.getsockname()[1])


def _find_place(options: argparse.Namespace, holder: socket.socket) -> tuple[int, str, int]:
    """Returns this host's number, and the master's address and port."""
    if options.nnodes > 1 and options.node_rank is None:
        return meet(options, _reserve_port(holder))
    host, port = options.rdzv_endpoint or (options.master_addr, None)
    host, port = (None, None) if options.standalone else (host, options.master_port if port is None else port)
    port = port or (DEFAULT_PORT if options.nnodes > 1 else _reserve_port(holder))
    return options.node_rank or 0, host or LOOPBACK, port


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


def _supervise(commands: _Commands, logs: Logs | None = None, grace: float = 10) -> tuple[int, bool]:
    """Runs ranks until all have succeeded or one has failed. Returns the exit status, and whether a signal came."""
    ranks: dict[int, subprocess.Popen[bytes]] = {}
    prctl, awaited, status, stop = ctypes.CDLL(None).prctl, {signal.SIGCHLD, *_STOPS}, 0, None
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        for local, (rank, (command, variables)) in enumerate(commands.items()):
            out, err = (logs.target(local, stream) if logs else None for stream in (1, 2))
            ranks[rank] = subprocess.Popen(
                command,
                env=variables,
                stdout=out,
                stderr=err,
                close_fds=False,
                start_new_session=True,
                preexec_fn=prepare,
            )
        if logs:
            logs.follow(list(ranks.values()))
        while not status and any(process.returncode is None for process in ranks.values()):
            got = signal.sigtimedwait(awaited, 0.2)  # another thread of the program may take a SIGCHLD
            if got and got.si_signo != signal.SIGCHLD:
                status, stop = 128 + got.si_signo, got.si_signo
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
        next(t for t in polls(0.05) if t > grace or all(each.poll() is not None for each in processes))
        _signal_all(processes, signal.SIGKILL)
        for process in processes:
            process.wait()
        if logs:
            logs.end_attempt()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return status, stop is not None


def run_under_mpi(place: Place, arguments: list[str]) -> int:
    """Runs the one rank that mpiexec meant this process to be. It is a child, so that its death can be reported."""
    master = {"MASTER_ADDR": LOOPBACK, "MASTER_PORT": str(DEFAULT_PORT)} if place.local_size == place.size else {}
    return _supervise({place.rank: ([sys.executable, *arguments], {**master, **os.environ, **_variables(place)})})[0]


def _attempt(options: argparse.Namespace, logs: Logs) -> tuple[int, bool]:
    python = [] if options.no_python else [sys.executable, "-u", *["-m"] * options.module]
    count, commands = options.nproc_per_node, {}
    with socket.socket() as holder:
        node, address, port = _find_place(options, holder)
        shared = outside_mpi() | {
            "MASTER_ADDR": address,
            "MASTER_PORT": str(port),
            "ROLE_NAME": options.role,
            "TORCHELASTIC_RUN_ID": options.rdzv_id,
            "TORCHELASTIC_RESTART_COUNT": str(logs.attempt),
            "TORCHELASTIC_MAX_RESTARTS": str(options.max_restarts),
        }
        for local in range(count):
            place = Place(node * count + local, options.nnodes * count, local, count)
            extra = [] if getattr(options, "use_env", True) else [f"--local-rank={local}"]
            command = [*python, options.training_script, *extra, *options.training_script_args]
            commands[place.rank] = command, shared | _variables(place)
        return _supervise(commands, logs, options.shutdown_timeout)


def _launch(options: argparse.Namespace) -> int:
    _alias.export()
    try:
        logs = Logs(options)
        while True:
            status, interrupted = _attempt(options, logs)
            if status == 0 or interrupted or logs.attempt > options.max_restarts:
                return status
    except (DistError, OSError) as error:
        print(f"tallow run: {error}", file=sys.stderr)
        return 1


def parse_args(args: Sequence[str] | None) -> argparse.Namespace:
    """Returns the options in a command line."""
    return get_args_parser().parse_args(args)


def run(args: argparse.Namespace) -> None:
    """Launches with options that are parsed already, and exits if the job fails."""
    if status := _launch(settle(args, get_args_parser())):
        sys.exit(status)


def main(arguments: Sequence[str] | None = None, passes_local_rank: bool = False) -> int:
    """Launches as torchrun does, and returns the exit status."""
    parser = get_args_parser()
    if passes_local_rank:
        parser.add_argument("--use-env", "--use_env", action="store_true", help="do not pass --local-rank")
    return _launch(settle(parser.parse_args(arguments), parser))


if __name__ == "__main__":
    sys.exit(main())
