"""A Python environment, as its files show it. Its interpreter is never started."""

from __future__ import annotations

import json
import os
import shlex
from functools import cached_property
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tallow.cli.doctor import elf
from tallow.cli.doctor.machine import Machine, first, text_of


class Environment:
    """Is made from an interpreter, or from the folder that holds its `bin`."""

    def __init__(self, python: Path, machine: Machine) -> None:
        self.machine = machine
        if python.is_dir():
            python = next((file for file in sorted(python.glob("bin/python*")) if elf.read(file)), python)
        if not elf.read(python):
            raise ValueError(f"{python} is not an interpreter; give the path in its sys.executable, not a shim")
        self.python = Path(os.path.abspath(python))
        self.base = python.resolve().parent.parent
        venv = text_of(self.python.parent.parent / "pyvenv.cfg")
        quoted = shlex.quote(str(self.python))
        self.pip = f"UV_PYTHON={quoted} uv pip" if first(r"^uv *= *(.)", venv) else f"{quoted} -m pip"
        self.prefix = self.python.parent.parent if venv else self.base
        libraries = [folder.parent.name for folder in self.prefix.glob("lib/python*/site-packages")]
        self.version = (
            first(r"^version\w* *= *(\d+\.\d+)", venv)
            or first(r"python(\d+\.\d+)", " ".join([python.resolve().name, *sorted(libraries, key=len, reverse=True)]))
            or "3"
        )
        self.isolated = bool(venv) and first(r"^include-system-site-packages *= *(\w+)", venv) != "true"
        self.is_conda = (self.prefix / "conda-meta").is_dir()

    @cached_property
    def site_folders(self) -> list[Path]:
        """In Python's order."""
        variables, name = self.machine.variables, f"python{self.version}"
        user = Path(variables.get("PYTHONUSERBASE") or os.path.join(variables.get("HOME", "/"), ".local"))
        prefixes = [] if self.isolated else [*[user] * ("PYTHONNOUSERSITE" not in variables), self.base]
        prefixes = [self.prefix] * (self.isolated or self.prefix != self.base) + prefixes
        places = (f"lib/{name}/site-packages", f"lib64/{name}/site-packages")
        places += (f"local/lib/{name}/dist-packages", "lib/python3/dist-packages")  # type: ignore[assignment]
        folders = (prefix / place for prefix in prefixes for place in places)
        return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))

    @cached_property
    def path(self) -> list[Path]:
        """sys.path, but for the current folder and the standard library."""
        folders = self.machine.folders("PYTHONPATH")
        for site in self.site_folders:
            lines = (line.rstrip() for file in sorted(site.glob("*.pth")) for line in text_of(file).splitlines())
            folders += [site, *(site / line for line in lines if line and not line.startswith(("#", "import ")))]
        return list(dict.fromkeys(folder.resolve() for folder in folders if os.path.isdir(folder)))

    def copies(self, name: str, path: list[Path]) -> list[Path]:
        """The packages and modules of that name along a path, Tallow's stubs apart."""
        found: list[Path] = []
        for folder in path:
            if (folder / "_tallow_stub.py").exists():
                continue
            found += [folder / name] * (folder / name / "__init__.py").is_file()
            found += [folder / f"{name}.py"] * (folder / f"{name}.py").is_file()
        return found

    def built(self, name: str) -> Path | None:
        """The first copy of a package that has been compiled."""
        return next((copy for copy in self.copies(name, self.path) if any(copy.glob("_C.*so"))), None)

    def can_import(self, extension: Path) -> bool:
        """Whether the tag in a file's name suits this Python."""
        return first(r"\.cpython-(\d+)", extension.name) in (None, self.version.replace(".", ""))

    @cached_property
    def distributions(self) -> dict[str, list[metadata.Distribution]]:
        """All the records of each name."""
        found: dict[str, list[metadata.Distribution]] = {}
        for site in self.site_folders:
            for record in sorted(site.glob("*.*-info")):
                name = canonicalize_name(record.stem.partition("-")[0])
                found.setdefault(name, []).append(metadata.Distribution.at(record))
        return found

    def field(self, name: str, field: str) -> list[str]:
        """The values of a field in a package's metadata."""
        try:
            return [
                value for dist in self.distributions.get(name, [])[:1] for value in dist.metadata.get_all(field) or ()
            ]
        except (OSError, ValueError, TypeError):
            return []

    def version_of(self, name: str) -> str | None:
        """The version of an installed package."""
        return next(iter(self.field(name, "Version")), None)

    def requirements(self, name: str) -> list[Requirement]:
        """What an installed package asks for here, its extras apart."""
        found = []
        for line in self.field(name, "Requires-Dist"):
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            here = {"python_version": self.version, "python_full_version": f"{self.version}.0", "extra": ""}
            if not requirement.marker or requirement.marker.evaluate(here):
                found.append(requirement)
        return found

    def pinned(self, requirement: str) -> str:
        """torch's own pin of a wheel, if it has one, since any other release may not suit it."""
        pins = (pin for pin in self.requirements("torch") if pin.name == requirement.strip("'").partition("=")[0])
        return next((shlex.quote(f"{pin.name}{pin.specifier}") for pin in pins), requirement)

    def conda_package(self, name: str) -> str | None:
        """Its version and build, such as "2.1.0-cpu_0"."""
        records = (file.stem.rsplit("-", 2) for file in self.prefix.glob("conda-meta/*.json"))
        return next(("-".join(parts[1:]) for parts in records if parts[0] == name), None)

    def origin(self, path: Path) -> tuple[str, str | None]:
        """Who installed a library, and that package's version."""
        for site in self.path:
            if site.name.endswith("-packages") and path.is_relative_to(site):
                for record in site.glob("*nvidia*.dist-info"):
                    if f"{path.relative_to(site)}," in text_of(record / "RECORD"):
                        name, _, version = record.stem.partition("-")
                        return f"pip: {canonicalize_name(name)}", version
                return "pip", None
        if self.is_conda and path.is_relative_to(self.prefix):
            for record in self.prefix.glob("conda-meta/*.json"):
                if json.dumps(str(path.relative_to(self.prefix))) in text_of(record):
                    name, version, *_ = record.stem.rsplit("-", 2)
                    return f"conda: {name}", version
        return "system", None
