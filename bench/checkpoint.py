"""The time and memory that a large checkpoint takes to load, each in a fresh process, with the file in the page cache.

tallow run bench/checkpoint.py [--gigabytes 2] [--peer PYTHON]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile

import torch

LOAD = """
import sys, time, torch
def kilobytes(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(name))
load, before, start = torch.load, kilobytes("VmRSS"), time.perf_counter()
state = load(sys.argv[1], weights_only=True)
assert all(tensor[-1, -1].item() == 1 for tensor in state.values())
print(time.perf_counter() - start, (kilobytes("VmHWM") - before) * 1024)
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--peer", help="a Python that has PyTorch")
    options = parser.parse_args()
    sides = {"Tallow": (sys.executable, os.environ)}
    if options.peer:
        sides["PyTorch"] = options.peer, {**os.environ, "PYTHONPATH": ""}
    with tempfile.NamedTemporaryFile(suffix=".pt") as file:
        torch.save({f"layer.{i}": torch.ones(1000, 2000) for i in range(round(options.gigabytes * 125))}, file.name)
        size, runs = os.path.getsize(file.name), {name: [] for name in sides}
        for name, (python, variables) in sides.items():
            for _ in range(7):
                runs[name].append(subprocess.check_output([python, "-c", LOAD, file.name], env=variables).split())
    for name, rows in runs.items():
        seconds, memory = (statistics.median(map(float, column)) for column in zip(*rows))
        print(f"{name}: {size / 1e9:.2f} GB in {seconds:.2f} s, with {memory / size:.3f} times its size in memory")
