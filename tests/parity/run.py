"""Compares Tallow with real PyTorch, live. Usage: run.py [--peer PYTHON] [--device cuda] [--jobs N] [NAME ...]

Each other module here defines `record(device)`, which runs once under each library and returns plain data, and
`compare(ours, theirs)`, which yields (label, distance, limit). One that defines `parts(device)` is run in pieces,
side by side, as `record(device, chosen)`. The peer goes first unless TALLOW_FIRST is set, and may return a text, which
says why it cannot take part. Both get one scratch folder in PARITY_FOLDER, and learn their side from PARITY_SIDE.
"""

import argparse
import importlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

HERE = Path(__file__).parent


def record(name, device, chosen):
    import torch

    if torch.__version__ < (2, 13):
        # 2.13 draws normal numbers, and again those out of bounds, which lie too far out for any model here to meet.
        torch.nn.init.trunc_normal_ = lambda t, mean=0.0, std=1.0, **_: torch.nn.init.normal_(t, mean, std)
    module = importlib.import_module(name)
    result = (module.parts(device), module.record(device, chosen)) if chosen else ([], module.record(device))
    Path(os.environ["PARITY_FOLDER"], os.environ["PARITY_SIDE"] + ".pickle").write_bytes(pickle.dumps(result))


def compare(module, device, chosen, peer):
    """The comparisons of one piece, or the peer's reason for having none."""
    commands = {"peer": [peer], "tallow": [sys.executable, "-m", "tallow", "run"]}
    parts, records = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for side in sorted(commands, reverse=getattr(module, "TALLOW_FIRST", False)):
            environment = {**os.environ, "PARITY_FOLDER": folder, "PARITY_SIDE": side}
            if side == "peer":
                environment.pop("PYTHONPATH", None)
            command = [*commands[side], __file__, "--record", "--device", device, module.__name__, *chosen]
            if subprocess.run(command, env=environment).returncode:
                return [(" ".join([f"the run under {side}", *chosen]), 1, 0)]
            parts[side], records[side] = pickle.loads(Path(folder, f"{side}.pickle").read_bytes())
            if side == "peer" and isinstance(records[side], str):
                return records[side]
        lacking = [(f"Tallow has no {part}", 1, 0) for part in parts["peer"] if part not in parts["tallow"]]
        return [*lacking, *module.compare(records["tallow"], records["peer"])]


def pieces(module, device, options):
    if not hasattr(module, "parts"):
        return [[]]
    chosen = [part for part in module.parts(device) if re.search(options.only, part)]
    return [chosen[first :: options.jobs] for first in range(min(options.jobs, len(chosen)))]


def report(what, outcome):
    """Prints it, and gives the number of failures."""
    if isinstance(outcome, str):
        print(f"skip {what}: {outcome}", flush=True)
        return 0
    for label, distance, limit in outcome:
        verdict = "ok  " if distance <= limit else "FAIL"
        print(f"{verdict} {what}: {label}: {distance:.3g} (limit {limit:.3g})", flush=True)
    return sum(not distance <= limit for _, distance, limit in outcome)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in HERE.glob("[a-z]*.py") if p.stem != "run"))
    parser.add_argument("--peer", default=sys.executable, help="a Python that has PyTorch; by default this one")
    parser.add_argument("--only", default="", help="a regular expression for the parts to compare, such as models")
    parser.add_argument("--jobs", type=int, default=1, help="how many pieces run at once; each may need 10 GB")
    parser.add_argument("--device", help="by default the CPU, and the GPU too if there is one")
    parser.add_argument("--record", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.record:
        return record(options.names[0], options.device, options.names[1:])

    import tallow._alias

    tallow._alias.install()
    if options.jobs > 1:
        os.environ.setdefault("OMP_NUM_THREADS", str(max(tallow.get_num_threads() // options.jobs, 1)))
    devices = [options.device] if options.device else ["cpu"] + ["cuda"] * tallow.cuda.is_available()
    modules = list(map(importlib.import_module, options.names))
    work = [(m, device, chosen) for device in devices for m in modules for chosen in pieces(m, device, options)]
    if not work:
        return f"no part matches {options.only!r}"
    pool = ThreadPoolExecutor(options.jobs)
    try:
        running = {pool.submit(compare, *piece, options.peer): f"{piece[1]} {piece[0].__name__}" for piece in work}
        failures = sum(report(running[done], done.result()) for done in as_completed(running))
    finally:
        pool.shutdown(cancel_futures=True)
    return f"{failures} comparisons failed" if failures else 0


if __name__ == "__main__":
    sys.exit(main())
