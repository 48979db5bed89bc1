"""A small matmul, convolution and gradient check on each device. It runs as a program, so that a crash is a result."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tallow import _C, backends, cuda, linalg, nn
from tallow._core.creation import from_numpy, tensor

_RANDOM = np.random.default_rng(0)


def _whole_numbers(*size: int) -> Any:
    """They make every product exact, in TF32 too."""
    return _RANDOM.integers(-3, 4, size).astype(np.float32)


# In the order of tl_library.
_LIBRARIES = "libcuda", "libnvrtc", "libcublasLt", "libcudnn_graph", "libnccl", "libcusolver", "libcufft"


def _matmul(device: str) -> tuple[Any, Any]:
    a, b = _whole_numbers(24, 40), _whole_numbers(40, 16)
    return from_numpy(a).to(device) @ from_numpy(b).to(device), a @ b


def _convolution(device: str) -> tuple[Any, Any]:
    x, weight = _whole_numbers(2, 8, 9, 9), _whole_numbers(8, 8, 3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))  # type: ignore[call-overload, unused-ignore]
    got = nn.functional.conv2d(from_numpy(x).to(device), from_numpy(weight).to(device))
    return got, np.einsum("nchwij,ocij->nohw", windows, weight)


def _gradient(device: str) -> tuple[Any, Any]:
    point, step = _RANDOM.normal(size=16), 1e-6
    x = tensor(point, device=device, requires_grad=True)
    (x * x.tanh()).sum().backward()
    above, below = point + step, point - step
    return x.grad, (above * np.tanh(above) - below * np.tanh(below)) / (2 * step)


def _solve(device: str) -> tuple[Any, Any]:
    a, x = _whole_numbers(40, 40) + 99 * np.eye(40), _whole_numbers(40, 2)  # too large for Tallow's own kernels
    return linalg.solve(from_numpy(a).to(device), from_numpy(a @ x).to(device)), x


def _outcome(check: Callable[[str], tuple[Any, Any]], device: str) -> str:
    try:
        got, expected = check(device)
        error = float(np.abs(got.cpu().numpy() - expected).max())
    except RuntimeError as failure:
        return str(failure)
    return "ok" if error < 1e-3 else f"the result is off by {error:g}"


def main() -> None:
    """Prints a line of JSON for each fact, as soon as it is known."""

    def say(*fact: object) -> None:
        print(json.dumps(fact), flush=True)

    say("instruction set", backends.cpu.get_cpu_capability())
    for device in ["cpu", *(f"cuda:{i}" for i in range(cuda.device_count()))]:
        if device != "cpu":
            say("gpu", cuda.get_device_name(device))
        for check in (_matmul, _convolution, _gradient, _solve):
            say("check", device, check.__name__[1:], _outcome(check, device))
    with contextlib.suppress(RuntimeError):  # the check above has said why
        say("lapack", os.path.normpath(_C._lapack_path()))
    for index, name in enumerate(_LIBRARIES):
        if number := _C._library_version(index):
            say("version", name, f"{number // 10000}.{number // 100 % 100}.{number % 100}")


if __name__ == "__main__":
    main()
