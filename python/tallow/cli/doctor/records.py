"""Installations that are not what the installer's records say: cut short, left behind, or lacking a requirement."""

from __future__ import annotations

import csv
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from tallow.cli.doctor import elf
from tallow.cli.doctor.case import Finding
from tallow.cli.doctor.environment import Environment
from tallow.cli.doctor.machine import numbers, text_of
from tallow.cli.doctor.packages import parsed_version

_FAMILY = ("tallow", "torch", "torchvision", "torchaudio", "torchtext")
_GPU_WHEELS = ("nvidia-", "cuda-", "triton")


def unmet_requirements(environment: Environment, owner: str) -> Iterator[Finding]:
    """What a package asks for that is absent, too old or too new. What conda installed, its solver has seen to."""
    if environment.conda_package({"torch": "pytorch"}.get(owner, owner)):
        return
    for wanted in environment.requirements(owner):
        name = canonicalize_name(wanted.name)
        version, wanted.marker = parsed_version(environment, name), None
        if version and not wanted.specifier.contains(version, prereleases=True):
            state = f"{name} is {version}"
        elif name in environment.distributions or environment.copies(name.replace("-", "_"), environment.path):
            continue
        elif name.startswith(_GPU_WHEELS):
            continue  # a toolkit may stand in for it, and if none does, its library is reported missing
        else:
            state = f"{name} is not installed"
        evidence = [f"{owner} {environment.version_of(owner)} requires {wanted}"]
        fix = f"{environment.pip} install {shlex.quote(str(wanted))}"
        yield Finding("unmet-requirement", f"{state}, which does not suit {owner}", evidence, fix)


def lost_pkg_resources(environment: Environment) -> Iterator[Finding]:
    """An old torch imports it without asking for it."""
    torch, setuptools = environment.built("torch"), environment.version_of("setuptools")
    if not torch or numbers(setuptools) < (82,) or environment.copies("pkg_resources", environment.path):
        return
    for file in sorted(torch.glob("*.py")) + sorted(torch.glob("utils/*.py")):
        if re.search(r"^(from|import) pkg_resources\b", text_of(file), re.MULTILINE):
            cause = "this torch needs pkg_resources, which setuptools dropped in 82"
            fix = f"{environment.pip} install 'setuptools<82'  # or upgrade torch"
            yield Finding("unmet-requirement", cause, [f"{file} imports it", f"setuptools is {setuptools}"], fix)
            return


def leftover_folders(environment: Environment) -> Iterator[Finding]:
    """A folder with no `__init__.py` is imported only if no real package of its name is anywhere on the path."""
    for name in _FAMILY:
        if name in environment.distributions or environment.copies(name, environment.path):
            continue
        for folder in (site / name for site in environment.site_folders if (site / name).is_dir()):
            cause = f"{folder} was left behind, and imports as an empty package"
            fix = f"rm -r {shlex.quote(str(folder))} && {environment.pip} install {name}"
            yield Finding("leftover-folder", cause, ["it has no __init__.py", f"there is no record of {name}"], fix)


def _recorded_sizes(environment: Environment, name: str) -> dict[Path, int]:
    """Of a wheel's modules and libraries. People delete its headers and tests on purpose."""
    dist = environment.distributions[name][0]
    site = Path(str(dist.locate_file("")))
    try:
        rows = [] if "conda" in (dist.read_text("INSTALLER") or "") else (dist.read_text("RECORD") or "").splitlines()
        sizes = {site / row[0]: int(row[2] or 0) for row in csv.reader(rows) if len(row) == 3}
    except (OSError, ValueError, csv.Error):
        sizes = {}
    found = dict.fromkeys([*site.glob(f"{name}/*.so"), *site.glob(f"{name}/lib/*.so*")], 0)
    return found | {path: size for path, size in sizes.items() if re.search(r"\.(py|so[.\d]*)$", path.name)}


def _damage(path: Path, size: int) -> str | None:
    if not path.is_file():
        return f"{path} is absent"
    if (actual := path.stat().st_size) < size:
        return f"{path} has {actual} of its {size} bytes"
    return f"{path} ends before its ELF segments do" if path.suffix != ".py" and elf.is_cut_short(path) else None


def cut_short(environment: Environment, file: str = "") -> Iterator[Finding]:
    """The wheels of PyTorch, Tallow and NVIDIA that are not whole; or only those that lack the file of that name."""
    for name in environment.distributions:
        if name not in _FAMILY and not name.startswith(_GPU_WHEELS):
            continue
        sizes = _recorded_sizes(environment, name).items()
        if evidence := [found for path, size in sizes if path.name.startswith(file) and (found := _damage(path, size))]:
            more = [f"{len(evidence) - 3} more files are damaged"] * (len(evidence) > 3)
            wheel = shlex.quote(f"{name}=={environment.version_of(name)}" if environment.version_of(name) else name)
            fix = f"{environment.pip} install --force-reinstall --no-deps --no-cache-dir {wheel}"
            yield Finding("incomplete-install", f"{name} is not wholly installed", evidence[:3] + more, fix)


def examine(environment: Environment, owners: tuple[str, ...]) -> Iterator[Finding]:
    """All of these, for the packages that are being examined."""
    yield from cut_short(environment)
    for owner in owners:
        yield from unmet_requirements(environment, owner)
    if "torch" in owners:
        yield from lost_pkg_resources(environment)
        yield from leftover_folders(environment)
