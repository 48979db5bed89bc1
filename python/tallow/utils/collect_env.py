"""What a bug report should say about this machine: `python -m torch.utils.collect_env`."""

from __future__ import annotations

import platform
import re
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from tallow import _C, __config__, _version, cuda

_RELATED = r"tallow|torch|numpy|pillow|nvidia|mpi|onnx|triton|transformers|lightning|timm|mypy"


class SystemEnv(NamedTuple):
    """The facts, under PyTorch's names where it has them."""

    torch_version: str
    tallow_build: str
    os: str
    libc_version: str
    python_version: str
    python_platform: str
    is_cuda_available: str
    nvidia_driver_version: str | None
    nvidia_gpu_models: str | None
    cpu_info: str | None
    pip_packages: str


_TITLES = (
    "PyTorch version",
    "Tallow",
    "OS",
    "Libc version",
    "Python version",
    "Python platform",
    "Is CUDA available",
    "Nvidia driver version",
    "GPU models",
    "CPU",
    "Related packages",
)


def _find(path: str, pattern: str) -> str | None:
    try:
        match = re.search(pattern, Path(path).read_text(errors="replace"), re.MULTILINE)
    except OSError:
        return None
    return match[1] if match else None


def get_env_info() -> SystemEnv:
    """Gathers the facts. It starts no other program."""
    system = _find("/etc/os-release", r'^PRETTY_NAME="?([^"\n]*)') or platform.system()
    gpus = [f"GPU {index}: {cuda.get_device_name(index)}" for index in range(cuda.device_count())]
    packages = {f"{dist.name}=={dist.version}" for dist in metadata.distributions() if dist.metadata}
    return SystemEnv(
        torch_version=str(_version.__version__),
        tallow_build="\n".join([_C._version(), *(f"{name}: {value}" for name, value in __config__._entries().items())]),
        os=f"{system} ({platform.machine()})",
        libc_version="-".join(platform.libc_ver()),
        python_version=" ".join(sys.version.split()),
        python_platform=f"{platform.system()}-{platform.release()}-{platform.machine()}",
        is_cuda_available=str(cuda.is_available()),
        nvidia_driver_version=_find("/proc/driver/nvidia/version", r"NVRM.*?\s(\d+\.[\d.]+)"),
        nvidia_gpu_models="\n".join(gpus) or None,
        cpu_info=_find("/proc/cpuinfo", r"^model name\s*: (.*)"),
        pip_packages="\n".join(sorted(line for line in packages if re.search(_RELATED, line, re.IGNORECASE))),
    )


def pretty_str(envinfo: SystemEnv) -> str:
    """Lays the facts out, one under another."""
    lines = (f"{title}: {value or 'none'}" for title, value in zip(_TITLES, envinfo))
    return "\n".join(line.replace("\n", "\n  ") for line in lines)


def get_pretty_env_info() -> str:
    """Returns the report."""
    return pretty_str(get_env_info())


def main() -> None:
    """Prints the report."""
    print(get_pretty_env_info())
    print("\n`tallow doctor` shows which NVIDIA libraries are found, and looks for faults.")


if __name__ == "__main__":
    main()
