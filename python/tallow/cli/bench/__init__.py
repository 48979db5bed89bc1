"""`tallow bench`: the same programs under Tallow and under PyTorch, in turns, with their results compared."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import importlib.util
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from tallow import _alias

_HERE = Path(__file__).parent


class _Entry(NamedTuple):
    """`variants` are the hand-tuned forms that PyTorch runs too. A call does `units` of what is reported.

    Each unit moves `bytes` to and from memory, or only reads `weights` bytes. ONNX Runtime runs work that `has_onnx`.
    """

    variants: tuple[str, ...] = ()
    flops: float = 0
    bytes: float = 0
    weights: float = 0
    units: int = 1
    has_onnx: bool = False


_COMMON = {"lstm": _Entry(), "elementwise": _Entry(bytes=2**27), "tiny-op": _Entry(units=1000), "tiny-step": _Entry()}
_SETS = {
    "cpu": {
        "matmul": _Entry(("numpy",), flops=4e10),
        "resnet152-train": _Entry(("channels_last",), flops=3 * 8 * 23.0e9),
        "resnet50-infer": _Entry(("channels_last",), flops=8.18e9, has_onnx=True),
        "mobilenet-train": _Entry(),
        "transformer": _Entry(flops=1.36e11),
        "finetune": _Entry(units=8),
        "long-context": _Entry(),
        "generate": _Entry(weights=4 * 109.6e6, units=32),
        **_COMMON,
        "import": _Entry(),
    },
    "cuda": {
        "resnet152-half": _Entry(("graph",), units=10),
        "transformer": _Entry(("compile",)),
        "finetune": _Entry(("compile",), units=8),
        "long-context": _Entry(("compile",)),
        "generate": _Entry(("compile",), units=32),
        **dict.fromkeys(["mobilenet-train", "vit-train", "resnet50-infer", "matmul"], _Entry()),
        **_COMMON,
    },
}


class _Worker:
    """A process that does the work. It is stopped between its turns, so that its idle threads cost nothing."""

    def __init__(self, python: str, is_tallow: bool, device: str) -> None:
        path = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != _alias.SITE]
        own = [_alias.SITE, str(_HERE.parents[2])] * is_tallow
        self.python, self.environment = python, {**os.environ, "PYTHONPATH": os.pathsep.join([*own, *path])}
        self.command = [python, str(_HERE / "worker.py"), device]
        self.process: Any = None

    def ask(self, **request: Any) -> dict[str, Any]:
        self.process = self.process or subprocess.Popen(
            self.command, stdin=-1, stdout=-1, text=True, env=self.environment
        )
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        answer: dict[str, Any] = (
            json.loads(line) if line else {"error": f"{self.python} ended with status {self.process.wait()}"}
        )
        self.process.send_signal(signal.SIGSTOP)
        if "error" in answer:
            self.close()
            raise RuntimeError(answer["error"])
        return answer

    def time_import(self) -> dict[str, Any]:
        code = "import time; start = time.perf_counter(); import torch; print(time.perf_counter() - start)"
        return {"time": float(subprocess.check_output([self.python, "-c", code], env=self.environment))}

    def close(self) -> None:
        if self.process:
            self.process.kill()
            with contextlib.suppress(BrokenPipeError):
                self.process.communicate()
        self.process = None


def _measure(name: str, entry: _Entry, sides: dict[str, _Worker], rounds: int, seconds: float) -> list[dict[str, Any]]:
    """A row for Tallow, then one for each of the peer's forms."""
    values = {side: name == "import" or worker.ask(name=name, variant=side)["value"] for side, worker in sides.items()}
    turns = [
        {
            side: worker.time_import() if name == "import" else worker.ask(seconds=seconds)
            for side, worker in sides.items()
        }
        for _ in range(rounds)
    ]
    rows = []
    for side in sides:
        times = [turn[side]["time"] / entry.units for turn in turns]
        ratios = [turn[side]["time"] / turn["tallow"]["time"] for turn in turns]
        rows.append({
            "work": name, "side": side, "seconds": statistics.median(times), "spread": max(times) / min(times) - 1,
            "speedup": statistics.median(ratios), "speedups": [min(ratios), max(ratios)],
            "memory": turns[-1][side].get("memory"), "value": values[side],
            "agrees": abs(values[side] - values["tallow"]) <= 0.03 * abs(values[side]) + 1e-3,
        })  # fmt: skip
    return rows


def _limits(threads: int) -> dict[str, float]:
    """The CPU's peak rate, its bandwidth, and that of reading alone, or nothing where there is no C compiler."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError, subprocess.CalledProcessError):
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-pthread"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, _HERE / "limits.c", "-o", f"{folder}/limits"], check=True)
        peaks = subprocess.check_output([f"{folder}/limits", str(threads)]).split()
        return dict(zip(("flops", "bytes", "weights"), map(float, peaks)))
    return {}


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def _line(row: dict[str, Any]) -> str:
    text = f"{row['work']:24}{row['side']:14}{_duration(row['seconds']):>9} ±{row['spread'] / 2:<5.0%}"
    text += f"{row['memory'] / 2**30:6.2f} GiB" if row["memory"] else " " * 10
    if row["side"] != "tallow":
        text += "  Tallow is {:.2f}x as fast ({:.2f} to {:.2f})".format(row["speedup"], *row["speedups"])
    text += f"  {row['of_limit']:.0%} of the limit" if "of_limit" in row else ""
    text += f", {row['weight_bandwidth'] / 1e9:.1f} GB/s of weights" if "weight_bandwidth" in row else ""
    return text + ("" if row["agrees"] else f"  RESULTS DIFFER: {row['value']}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tallow bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="patterns of work to run; by default the main set")
    parser.add_argument("--device", choices=list(_SETS), default="cpu")
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has PyTorch; by default this one, if it does")
    parser.add_argument("--sweep", action="store_true", help="time single ops in place of the main set")
    parser.add_argument("--as-written", action="store_true", help="leave out PyTorch's hand-tuned forms")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side")
    parser.add_argument("--seconds", type=float, default=0.2, help="the least length of a turn")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _run(options: argparse.Namespace, workers: dict[str, _Worker]) -> dict[str, Any]:
    about = workers["tallow"].ask()
    try:
        peer = workers["pytorch"].ask()["version"] if options.peer or _has_torch(workers["pytorch"]) else None
    except (OSError, RuntimeError) as error:
        raise RuntimeError(f"{options.peer} cannot run PyTorch on {options.device}: {error}") from None
    limits = _limits(about["threads"]) if options.device == "cpu" and not options.sweep else {}
    with open("/proc/cpuinfo") as lines:
        processor = next((line.partition(": ")[2].strip() for line in lines if line.startswith("model name")), "a CPU")
    hardware = about["gpu"] or f"{processor}, {about['threads']} threads"
    report: dict[str, Any] = {"hardware": hardware, "pytorch": peer, "limits": limits}

    def say(text: str) -> None:
        if not options.json:
            print(text, flush=True)

    peaks = "; peak {:.0f} GFLOP/s, {:.0f} GB/s, reading {:.0f} GB/s" if limits else ""
    peaks = peaks.format(*(limit / 1e9 for limit in limits.values()))
    say(f"{hardware}{peaks}; PyTorch {peer or 'was not found: name its Python with --peer'}; {time.strftime('%F')}")

    entries = (
        dict.fromkeys(about["sweep"], _Entry(units=1 if options.device == "cpu" else 10))
        if options.sweep
        else _SETS[options.device]
    )
    names = [name for name in entries if any(fnmatch.fnmatch(name, pattern) for pattern in options.names or "*")]
    if not names:
        raise RuntimeError(f"no work is called {' or '.join(options.names)}; there is {', '.join(entries)}")
    report["rows"], report["failures"] = [], []
    for name in names:
        entry = entries[name]
        sides = ["tallow", *(["pytorch", *(() if options.as_written else entry.variants)] if peer else [])]
        if entry.has_onnx and all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
            sides.append("onnxruntime")
        try:
            rows = _measure(name, entry, {side: workers[side] for side in sides}, options.rounds, options.seconds)
        except RuntimeError as error:
            report["failures"].append(f"{name}: {error}")
            say(report["failures"][-1])
            continue
        for row in rows:
            for unit, limit in limits.items():
                if amount := getattr(entry, unit):
                    row["of_limit"] = amount / row["seconds"] / limit
            if entry.weights:
                row["weight_bandwidth"] = entry.weights / row["seconds"]
            row["memory"] = None if options.sweep else row["memory"]
            say(_line(row))
        report["rows"] += rows
        for side in sides:  # on the CPU, only a new process has a new peak of memory
            if side in entry.variants or (options.device == "cpu" and not options.sweep):
                workers[side].close()
    return report


def _has_torch(worker: _Worker) -> bool:
    probe = "import importlib.metadata as m, sys; sys.exit('tallow' in m.version('torch'))"
    return subprocess.run([worker.python, "-c", probe], env=worker.environment, capture_output=True).returncode == 0


def main(arguments: list[str]) -> int:
    """Runs the command. The status is 1 if some work failed, or if the two libraries' results differ."""
    options = _parser().parse_args(arguments)
    if options.rounds < 1 or options.seconds <= 0:
        sys.exit("tallow bench: --rounds and --seconds must be positive")
    peers = ["pytorch", *(variant for entry in _SETS[options.device].values() for variant in entry.variants)]
    workers = {side: _Worker(options.peer or sys.executable, False, options.device) for side in peers}
    workers |= {side: _Worker(sys.executable, True, options.device) for side in ("tallow", "onnxruntime")}
    try:
        report = _run(options, workers)
    except RuntimeError as error:
        sys.exit(f"tallow bench: {error}")
    finally:
        for worker in workers.values():
            worker.close()
    if options.json:
        print(json.dumps(report))
    return int(bool(report["failures"]) or not all(row["agrees"] for row in report["rows"]))
