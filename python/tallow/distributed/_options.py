"""The launcher's command line, which is torchrun's."""

from __future__ import annotations

import argparse
import os
import re
from typing import Any

from tallow import cuda
from tallow.distributed._environment import DEFAULT_PORT, LOOPBACK

_SETTINGS = ("is_host", "join_timeout", "timeout")
# These tune elastic membership and a store that the launchers would keep open. There is neither to wait for.
_UNNEEDED_WAITS = """
    close_timeout heartbeat_timeout keep_alive_interval keep_alive_max_attempt last_call_timeout read_timeout
"""


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _counts(text: str) -> set[int]:
    return {_count(item.strip()) for item in text.split(",") if item}


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is too large for a port")
    return int(text)


def _endpoint(text: str) -> tuple[str, int | None] | None:
    host, port = match.groups() if (match := re.fullmatch(r"(\[.*\]|[^:]*):(.*)", text)) else (text, None)
    return (host.strip("[]"), None if port is None else _port(port)) if text else None


def _nodes(text: str) -> int:
    if len(set(text.split(":"))) > 1:
        raise argparse.ArgumentTypeError("a number of nodes that changes is not supported")
    return _count(text.partition(":")[0])


def _processes(text: str) -> int:
    if text == "gpu" or (text == "auto" and cuda.is_available()):
        return cuda.device_count()
    return len(os.sched_getaffinity(0)) if text in ("cpu", "auto") else _count(text)


def _streams(text: str) -> dict[int | None, int]:
    """Bit 1 is stdout and bit 2 stderr, for each local rank. The key None stands for all of them."""
    if not re.fullmatch(r"[0-3]|\d+:[0-3](,\d+:[0-3])*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not 0, 1 (stdout), 2 (stderr), 3 (both) or a list like 0:1,1:3")
    pairs = (item.rpartition(":") for item in text.split(","))
    return {int(rank) if rank else None: int(streams) for rank, _, streams in pairs}


def _settings(text: str) -> dict[str, float]:
    settings = {}
    for name, _, value in (item.partition("=") for item in text.replace(" ", "").split(",") if item):
        if name not in (*_SETTINGS, *_UNNEEDED_WAITS.split()):
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(_SETTINGS)}")
        number = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(value.lower(), value)
        if not re.fullmatch(r"\d+\.?\d*", number):
            raise argparse.ArgumentTypeError(f"{name} cannot be {value!r}")
        settings[name] = float(number)
    return settings


def get_args_parser() -> argparse.ArgumentParser:
    """Returns the parser of the launcher's options."""
    about = "Starts this host's ranks. An option's default may be given in a variable, such as PET_NPROC_PER_NODE."
    parser = argparse.ArgumentParser("tallow run", description=about, allow_abbrev=False)

    def add(names: str, summary: str, *short: str, **options: Any) -> None:
        if (given := os.environ.get(f"PET_{names.split()[0].replace('-', '_').upper()}")) is not None:
            options["default"] = given not in ("", "0") if "action" in options else given
            if given not in options.get("choices", [given]):
                parser.error(f"--{names}, from its PET_ variable, cannot be {given!r}")
        spellings = dict.fromkeys(f"--{each}" for name in names.split() for each in (name, name.replace("-", "_")))
        parser.add_argument(*short, *spellings, help=summary, **options)

    add("nproc-per-node nproc", "ranks on this host: a number, gpu, cpu or auto", type=_processes, default="1")
    add("nnodes nnode", "hosts in the job; each runs this command", type=_nodes, default="1")
    add("node-rank", "this host's number, from 0", type=_count)
    add("master-addr", f"the address of host 0 (default: {LOOPBACK})")
    add("master-port", f"its port (default: a free one, or {DEFAULT_PORT} for several hosts)", type=_port)
    add("standalone", "one host, on loopback and a free port", action="store_true")
    add("rdzv-endpoint", "HOST[:PORT], in place of --master-addr and --master-port", type=_endpoint)
    add("rdzv-backend", "with c10d and no --node-rank, hosts get their numbers there", choices=["static", "c10d"])
    add("rdzv-id", "the job's name, which all its hosts must give", default="none")
    add("rdzv-conf", f"NAME=VALUE,... of {', '.join(_SETTINGS)}", type=_settings, default="")
    add("local-addr", "how others reach this host, should c10d make it host 0 (default: the endpoint's host)")
    add("max-restarts", "how often to start this host's ranks again after a failure", type=_count, default="0")
    add("monitor-interval", "the longest delay in noticing a failure; there is none", type=float)
    add("shutdown-timeout", "seconds between asking ranks to end and killing them", type=float, default="10")
    add("start-method", "only a hint: each rank is a new process", choices=["spawn", "fork", "forkserver"])
    add("log-dir", "where to keep the ranks' logs (default: a temporary folder)")
    add("redirects", "what goes to logs: 1 stdout, 2 stderr, 3 both; or 0:1,1:3", "-r", type=_streams, default="0")
    add("tee", "what goes to logs and, behind the rank's name, to the console", "-t", type=_streams, default="0")
    add("local-ranks-filter", "the only local ranks to show on the console, such as 0,2", type=_counts, default="")
    add("role", "the value of ROLE_NAME, and the ranks' name under --tee", default="default")
    add("no-python", "the program is an executable, not a Python script", action="store_true")
    add("module", "the program is a module", "-m", action="store_true")
    parser.add_argument("training_script", metavar="program")
    parser.add_argument("training_script_args", metavar="arguments", nargs=argparse.REMAINDER)
    return parser


def settle(given: argparse.Namespace, parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Checks options against each other. Other launchers fill them in by hand, with texts and numbers alike."""
    options = argparse.Namespace(**vars(given))
    for action in parser._actions:
        value = vars(options).get(action.dest)
        if callable(action.type) and isinstance(value, (str, int)):
            try:
                setattr(options, action.dest, action.type(str(value)))
            except (argparse.ArgumentTypeError, ValueError) as error:
                parser.error(f"argument {action.option_strings[-1]}: {error}")
    if options.nproc_per_node < 1 or (options.node_rank or 0) >= options.nnodes:
        parser.error("--nproc-per-node must be at least 1, and --node-rank below --nnodes")
    if options.module and options.no_python:
        parser.error("-m cannot go with --no-python")
    is_numbered = options.node_rank is not None or options.rdzv_backend == "c10d"
    if options.nnodes > 1 and (
        options.standalone or not (options.rdzv_endpoint or options.master_addr) or not is_numbered
    ):
        parser.error(
            "--nnodes above 1 needs --master-addr and --node-rank, or --rdzv-backend c10d and --rdzv-endpoint, "
            "and cannot go with --standalone"
        )
    return options
