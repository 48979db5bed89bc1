"""The machine, as its files and this shell's variables show it."""

from __future__ import annotations

import os
import platform
import re
import shutil
import struct
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

# The first pattern that matches a model's name gives its architecture.
_ARCHITECTURES = {
    r"RTX 50\d0\b(?<!5000)|RTX PRO|GB10\b": 120,
    r"\bG?B[123]00\b": 100,
    r"\b(G?H[128]00|H20)\b": 90,
    r"RTX 40[5-9]0|\bAda\b|\bL(4|2|20|40S?)\b": 89,
    r"RTX 30[5-9]0|RTX A\d+|\bA(2|10G?|16|40)\b": 86,
    r"\bA(100|800|30)\b": 80,
    r"RTX 20[6-8]0|GTX 16|TITAN RTX|Quadro RTX|\bT4G?\b": 75,
    r"V100|TITAN V\b": 70,
    r"GTX 10[5-8]0|TITAN Xp|\bP40?\b": 61,
    r"P100": 60,
    r"GTX 9[5-8]0|\bM[46]0\b": 52,
    r"\bK80\b": 37,
}


def text_of(path: Path) -> str:
    """A file's text, or nothing if it cannot be read."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def first(pattern: str, text: str) -> str | None:
    """The group of the first match."""
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None


def numbers(version: str | None) -> tuple[int, ...]:
    """The numbers in a version, for comparing."""
    return tuple(map(int, re.findall(r"\d+", version or "")))


def architecture(model: str) -> int | None:
    """Such as 86 for sm_86, or None for a model that is not known."""
    return next((number for pattern, number in _ARCHITECTURES.items() if re.search(pattern, model, re.I)), None)


class Machine:
    """`root` stands for / in the paths that belong to the system."""

    def __init__(self, root: Path, variables: Mapping[str, str]) -> None:
        self.root, self.variables = root, variables
        self.kernel_driver = first(r"^NVRM.*?\s(\d{3}\.[\d.]+)\s", text_of(root / "proc/driver/nvidia/version"))
        descriptions = sorted(root.glob("proc/driver/nvidia/gpus/*/information"))
        self.gpus = [first(r"^Model:\s*(.*\S)", text_of(file)) or "unknown" for file in descriptions]

    def folders(self, variable: str) -> list[Path]:
        """The entries of a variable such as PATH."""
        return [Path(entry) for entry in self.variables.get(variable, "").split(os.pathsep) if entry]

    def program(self, name: str) -> Path | None:
        """What the shell would run."""
        found = shutil.which(name, path=self.variables.get("PATH", ""))
        return Path(found) if found else None

    @cached_property
    def nvidia_device(self) -> str | None:
        """The sign that there is an NVIDIA GPU, whether or not it has a driver."""
        signs = [*self.root.glob("proc/driver/nvidia/gpus/*"), *self.root.glob("dev/nvidia[0-9]*")]
        for device in self.root.glob("sys/bus/pci/devices/*"):
            if text_of(device / "vendor").startswith("0x10de") and text_of(device / "class").startswith("0x03"):
                signs.append(device)
        return str(signs[0]) if signs else None

    @cached_property
    def default_folders(self) -> list[Path]:
        """Where the loader looks last."""
        names = (f"lib/{platform.machine()}-linux-gnu", "lib64", "lib")
        return [self.root / top / name for name in names for top in ("", "usr")]

    @cached_property
    def loader_cache(self) -> dict[str, list[Path]]:
        """The entries of ld.so.cache."""
        entries: dict[str, list[Path]] = {}
        try:
            data = (self.root / "etc/ld.so.cache").read_bytes()
            data = data[data.index(b"glibc-ld.so.cache1.1") :]
            (count,) = struct.unpack_from("=I", data, 20)
            for offsets in struct.iter_unpack("=4xII12x", data[48 : 48 + 24 * count]):
                name, path = (os.fsdecode(data[start : data.index(0, start)]) for start in offsets)
                entries.setdefault(name, []).append(self.root / path.lstrip("/"))
        except (OSError, ValueError, struct.error):
            pass
        return entries

    @cached_property
    def toolkit(self) -> Path | None:
        """The CUDA toolkit that a build would use."""
        named = self.variables.get("CUDA_HOME") or self.variables.get("CUDA_PATH")
        nvcc = self.program("nvcc")
        folder = Path(named) if named else nvcc.parent.parent if nvcc else self.root / "usr/local/cuda"
        return folder if folder.is_dir() else None

    def toolkit_header(self, name: str) -> Path | None:
        """A header of that toolkit."""
        folders = [self.toolkit / "include", *self.toolkit.glob("targets/*/include")] if self.toolkit else []
        return next((folder / name for folder in folders if (folder / name).is_file()), None)


def gcc_release(compiler: Path) -> int | None:
    """From its real name, or the lib/gcc folder beside it. None for another compiler."""
    real = compiler.resolve()
    if "clang" in real.name:
        return None
    if named := first(r"(?:gcc|g\+\+)-(\d+)", real.name):
        return int(named)
    return max(
        (found[0] for folder in real.parent.parent.glob("lib/gcc/*/*") if (found := numbers(folder.name))), default=None
    )
