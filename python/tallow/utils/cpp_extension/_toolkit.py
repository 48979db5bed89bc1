"""The CUDA toolkit that extensions are compiled with. Tallow itself needs none."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from tallow import _C, _core
from tallow._caller import warn

NAMED_ARCHITECTURES = {
    "Turing": "7.5+PTX",
    "Ampere": "8.0;8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0;12.0+PTX",
}


def _find_home() -> str | None:
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return named
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    return str(Path(nvcc).parents[1]) if nvcc else None


CUDA_HOME = _find_home()


def nvcc() -> str:
    """Returns the compiler's path."""
    path = os.path.join(CUDA_HOME, "bin", "nvcc") if CUDA_HOME else None
    if not path or not os.path.exists(path):
        found = f"there is no {path}" if path else "nvcc is not on the PATH"
        raise OSError(f"CUDA sources need a toolkit, but {found}: set CUDA_HOME to the folder that has bin/nvcc")
    return path


def folders(*names: str) -> list[str]:
    """Those of the toolkit's that exist. conda keeps them under `targets`, and nvcc may be a link to its real home."""
    homes = dict.fromkeys([Path(nvcc()).parents[1], Path(nvcc()).resolve().parents[1]])
    roots = [root for home in homes for root in (home, *home.glob(f"targets/{os.uname().machine}-linux"))]
    found = ((root / name).resolve() for root in roots for name in names)
    return [str(folder) for folder in dict.fromkeys(found) if folder.is_dir()]


def link_flags() -> list[str]:
    """The runtime, and cuBLAS if there is one and the extension calls it."""
    has_cublas = any(Path(folder, "libcublas.so").exists() for folder in folders("lib64", "lib"))
    return ["-lcudart", *["-Wl,--push-state,--as-needed", "-lcublas", "-Wl,--pop-state"] * has_cublas]


@functools.cache
def _known() -> list[tuple[int, int]]:
    """The architectures that nvcc has, from the oldest."""
    try:
        listed = subprocess.run([nvcc(), "--list-gpu-arch"], capture_output=True, text=True, check=False).stdout
    except OSError:
        listed = ""
    return sorted(divmod(int(number), 10) for number in re.findall(r"compute_(\d+)", listed)) or [(7, 5), (12, 0)]


def _usual_architectures() -> list[str]:
    """Those of the GPUs that are there, as far as nvcc knows them. With no GPU, its oldest, which any can compile."""
    known = _known()
    gpus = (_C._device_info(_core.device("cuda", i)) for i in range(_C._count_gpus()[0]))
    present = {min((gpu["major"], gpu["minor"]), known[-1]) for gpu in gpus}
    *older, newest = (f"{major}.{minor}" for major, minor in sorted(present) or known[:1])
    return [*older, f"{newest}+PTX"]


def architecture_flags(given: list[str] | None = None) -> list[str]:
    """What TORCH_CUDA_ARCH_LIST asks for, such as "8.6;9.0a+PTX", unless the given flags name an architecture."""
    if any(re.match(r"-arch|--?gencode|--gpu-architecture|--generate-code", flag) for flag in given or ()):
        return []
    wanted = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
    wanted = re.sub(r"\b[A-Z][a-z]+", lambda name: NAMED_ARCHITECTURES.get(name[0], name[0]), wanted)
    flags = []
    for entry in re.findall(r"[^;,\s]+", wanted.replace("native", "")) or _usual_architectures():
        if not (match := re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)*", entry)):
            raise ValueError(f"TORCH_CUDA_ARCH_LIST has {entry!r}, which is no architecture such as 8.6 or 9.0+PTX")
        number, oldest = match[1] + match[2], _known()[0]
        if (int(match[1]), int(match[2][0])) < oldest:
            number = f"{oldest[0]}{oldest[1]}"
            warn(f"this nvcc cannot compile for {entry}, so it compiles for its oldest, {oldest[0]}.{oldest[1]}")
        flags += [
            f"-gencode=arch=compute_{number},code={kind}_{number}" for kind in ("sm", "compute")[: 1 + bool(match[3])]
        ]
    return list(dict.fromkeys(flags))
