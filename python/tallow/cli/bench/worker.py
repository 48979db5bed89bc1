"""Does the timed work under whichever library `import torch` gives, for the process that started it.

It reads one JSON request a line, and answers in kind. It is run as a file, so that the peer's Python needs no Tallow.
"""

from __future__ import annotations

import gc
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import sweep
import torch
import workloads


def timed(call: Callable[[], Any], seconds: float) -> float:
    """The median of as many calls as fit."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(device: str) -> None:
    call: Any = None
    for request in map(json.loads, sys.stdin):
        try:
            if "seconds" in request:
                answer: dict[str, Any] = {"time": timed(call, request["seconds"])}
                on_cpu = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
                answer["memory"] = on_cpu if device == "cpu" else torch.cuda.max_memory_allocated()
            elif "name" in request:
                name, call = request["name"], None
                gc.collect()
                torch.backends.cudnn.benchmark = False
                torch.manual_seed(0)
                call = (
                    sweep.prepare(name, device)
                    if name in sweep.CASES
                    else workloads.WORKLOADS[name](device, request["variant"])
                )
                answer = {"value": call()}
                call()
                if device != "cpu":
                    torch.cuda.reset_peak_memory_stats()
            else:
                answer = {
                    "version": str(torch.__version__),
                    "threads": torch.get_num_threads(),
                    "sweep": list(sweep.CASES),
                }
                answer["gpu"] = device != "cpu" and torch.cuda.get_device_name()
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
