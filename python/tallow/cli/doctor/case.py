"""What is examined: Tallow, PyTorch or some files, loaded on paper into one environment's Python."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tallow.cli.doctor import elf
from tallow.cli.doctor.environment import Environment
from tallow.cli.doctor.loader import Library, Process
from tallow.cli.doctor.machine import first, numbers, text_of

DRIVER_FOR_CUDA = {10: 410, 11: 450, 12: 525, 13: 580}
TORCH_LIBRARIES = r"lib(c10|torch)(_\w+)?\.so"
TORCH_SYMBOL = re.compile(r"_Z\w{0,4}?N?K?(2at|3c10|5torch|6caffe2)")

# What Tallow opens: the folder in NVIDIA's wheel, and the file's version unless it is CUDA's. As in src/cuda/library.c.
TALLOW_OPENS = {"libnvrtc": ("cuda_nvrtc", 0), "libcublasLt": ("cublas", 0), "libcudnn_graph": ("cudnn", 9)}
_TOOLKIT_FOLDERS = ("", "lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib")


@dataclass
class Finding:
    """A fault, with the command or the step that mends it."""

    fault: str
    cause: str
    evidence: list[str]
    fix: str


@dataclass
class Case:
    """`package` is the folder of the torch or tallow that is imported first. `files` are those that the user named."""

    environment: Environment
    package: Path | None = None
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.machine = self.environment.machine
        name = self.package.name if self.package else None
        self.is_torch, self.is_tallow = name == "torch", name == "tallow"

    @cached_property
    def process(self) -> Process:
        """As started from this shell."""
        return self._load(self.machine.folders("LD_LIBRARY_PATH"))

    @cached_property
    def plain(self) -> Process:
        """As started with no LD_LIBRARY_PATH."""
        return self._load([]) if self.process.library_path else self.process

    @cached_property
    def extensions(self) -> list[Path]:
        """The files that were named, or the installed ones that link with the package."""
        if self.files or not self.package:
            return self.files
        links = TORCH_LIBRARIES if self.is_torch else r"libtallow\.so"
        files = (file for site in self.environment.site_folders for file in sorted(site.rglob("*.so")))
        outside = (
            file for file in files if not file.is_relative_to(self.package) and self.environment.can_import(file)
        )
        return [file for file in outside if elf.links_with(file, links)]

    @cached_property
    def torch_cuda(self) -> str | None:
        """The CUDA that PyTorch was built for."""
        text = text_of(self.package / "version.py") if self.package and self.is_torch else ""
        return first(r"^cuda\b.*= *['\"]([\d.]+)", text)

    @cached_property
    def tallow_has_cuda(self) -> bool:
        """Whether this is a Tallow with its GPU back end."""
        library = elf.read(self.package / "libtallow.so") if self.package and self.is_tallow else None
        return bool(library and library.text(rb"options: .*USE_CUDA=(\d)") == "1")

    def driver(self, process: Process) -> Library | None:
        """The driver's library."""
        return process.find("libcuda.so.1", process.program)

    def driver_version(self, process: Process) -> str | None:
        """That of the library, which decides what can run, or else of the kernel module."""
        library = self.driver(process)
        return library.version if library and numbers(library.version)[:1] > (99,) else self.machine.kernel_driver

    def newest_cuda(self, process: Process) -> int:
        """The major release that Tallow would ask for."""
        version = numbers(self.driver_version(process))
        return 12 if version and version[0] < DRIVER_FOR_CUDA[13] else 13

    def _load(self, library_path: list[Path]) -> Process:
        programs = [file for file in self.files if (found := elf.read(file)) and found.is_program]
        process = Process(self.machine, library_path, programs[0] if programs else self.environment.python)
        if self.package and not programs:
            for file in [self.package / "lib/libtorch_global_deps.so", *sorted(self.package.glob("_C.*so"))]:
                if self.environment.can_import(file):
                    process.open(file)
        if self.tallow_has_cuda and not self.files:
            self._open_as_tallow_does(process)
        elif self.is_torch and not self.files:
            self._open_cudnn_parts(process, "")
        for file in self.extensions:
            absent_before = dict(process.missing)
            process.open(file)
            if not (self.files or file.suffixes[:-1] or file.parent.name == "torchvision"):
                process.missing = absent_before  # a plain library may be one of several that its package tries
        return process

    def tallow_finds(self, process: Process, stem: str, wheel_folder: str, versions: list[int]) -> Library | None:
        """The first copy in Tallow's order of places."""
        named = self.machine.folders
        wheels = ("nvidia/cu13/lib", f"nvidia/{wheel_folder}/lib")
        folders = [top / sub for top in named("TALLOW_CUDA_PATH") for sub in _TOOLKIT_FOLDERS]
        folders += [site / sub for site in self.environment.path if site.name.endswith("-packages") for sub in wheels]
        folders += [top / sub for top in named("CONDA_PREFIX") + named("CUDA_HOME") for sub in _TOOLKIT_FOLDERS]
        last = [self.machine.root / "usr/local/cuda" / sub for sub in _TOOLKIT_FOLDERS]
        places = [*(f"{folder}/" for folder in folders), "", *(f"{folder}/" for folder in last)]
        asker = process.named("libtallow") or process.program
        found = (process.find(f"{place}{stem}.so.{version}", asker) for place in places for version in versions)
        return next(filter(None, found), None)

    def _open_as_tallow_does(self, process: Process) -> None:
        releases = list(range(self.newest_cuda(process), 11, -1))
        for stem, (folder, fixed) in TALLOW_OPENS.items():
            if found := self.tallow_finds(process, stem, folder, [fixed] if fixed else releases):
                process.open(found.path, found.parent)
            elif self.machine.nvidia_device:
                process.missing[f"{stem}.so.{fixed or releases[0]}"] = process.named("libtallow") or process.program
        self._open_cudnn_parts(process, "[eh]")
        behind = [release - 1 for release in releases]  # two libraries count their versions so
        for name, versions in {"nccl": [2], "cusolver": behind, "cufft": behind}.items():
            if optional := self.tallow_finds(process, f"lib{name}", name, versions):
                process.open(optional.path, optional.parent)

    def _open_cudnn_parts(self, process: Process, initials: str) -> None:
        """cuDNN opens its parts by name at first use. Tallow uses only the engines and the heuristic."""
        if not (main := process.named("libcudnn")):
            return
        major = first(r"\.so\.(\d+)", main.path.name)
        names = {file.name for file in main.path.parent.glob(f"libcudnn_{initials}*.so.{major}")}
        required = {f"libcudnn_{part}.so.9" for part in ("heuristic", "engines_precompiled") if major == "9"}
        for name in sorted(names | required):
            if not process.open(name, main):
                process.missing[name] = main
