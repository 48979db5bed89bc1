"""Compares Tallow with real PyTorch, live. Usage: run.py [--peer PYTHON] [--device cuda] [NAME ...]

Each other module here defines `record(device)`, which runs once under each library and returns plain data, and
`compare(ours, theirs)`, which yields (label, distance, limit). The peer goes first unless TALLOW_FIRST is set. Both get
one scratch folder in PARITY_FOLDER, and learn their side from PARITY_SIDE.
"""

import argparse
import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def record(name, device):
    with open(Path(os.environ["PARITY_FOLDER"], os.environ["PARITY_SIDE"] + ".pickle"), "wb") as file:
        pickle.dump(importlib.import_module(name).record(device), file)


def compare(name, device, peer):
    module = importlib.import_module(name)
    commands = {"peer": [peer], "tallow": [sys.executable, "-m", "tallow", "run"]}
    with tempfile.TemporaryDirectory() as folder:
        for side in sorted(commands, reverse=getattr(module, "TALLOW_FIRST", False)):
            environment = {**os.environ, "PARITY_FOLDER": folder, "PARITY_SIDE": side}
            if side == "peer":
                environment.pop("PYTHONPATH", None)
            command = [*commands[side], __file__, "--record", "--device", device, name]
            if subprocess.run(command, env=environment).returncode:
                return [(f"the run under {side}", 1, 0)]
        records = [pickle.loads(Path(folder, f"{side}.pickle").read_bytes()) for side in ("tallow", "peer")]
        return list(module.compare(*records))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in HERE.glob("[a-z]*.py") if p.stem != "run"))
    parser.add_argument("--peer", default=sys.executable, help="a Python that has PyTorch; by default this one")
    parser.add_argument("--only", default="", help="the benchmarks to compare, separated by commas; by default all")
    parser.add_argument("--device", help="by default the CPU, and the GPU too if there is one")
    parser.add_argument("--record", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.record:
        return record(options.names[0], options.device)

    import tallow._alias

    tallow._alias.install()
    os.environ["PARITY_ONLY"] = options.only.replace(",", " ")
    failures = 0
    for device in [options.device] if options.device else ["cpu"] + ["cuda"] * tallow.cuda.is_available():
        for name in options.names:
            for label, distance, limit in compare(name, device, options.peer):
                failures += not distance <= limit
                verdict = "ok  " if distance <= limit else "FAIL"
                print(f"{verdict} {device} {name}: {label}: {distance:.3g} (limit {limit:.3g})", flush=True)
    return f"{failures} comparisons failed" if failures else 0


if __name__ == "__main__":
    sys.exit(main())
