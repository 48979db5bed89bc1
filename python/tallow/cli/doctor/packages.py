"""Python packages that hide each other, or were not made for each other."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from packaging.version import InvalidVersion, Version

from tallow.cli.doctor.case import Finding
from tallow.cli.doctor.environment import Environment


def hidden_package(environment: Environment, name: str) -> Iterator[Finding]:
    """What `import name` would find first, from the current folder."""
    copies = environment.copies(name, list(dict.fromkeys([Path.cwd(), *environment.path])))
    if not copies:
        return
    found, pip = copies[0], environment.pip
    binaries = sorted(found.glob("_C.*so"))
    hides = [f"it hides {copies[1]}"] if copies[1:] else []
    if found.is_file():
        fix = f"mv {shlex.quote(str(found))} {shlex.quote(str(found.with_stem(f'my_{name}')))}"
        yield Finding(
            "hidden-package", f"{found} is imported in place of {name}", hides or [f"it is named {name}"], fix
        )
    elif not binaries:
        in_source = found.parent not in environment.site_folders
        cause = f"the source folder {found} is what `import {name}` finds" if in_source else f"{found} is incomplete"
        fix = f"cd ..  # or: {pip} install -e ." if in_source else f"{pip} install --force-reinstall {name}"
        beside = ["setup.py lies beside it"] * (found.parent / "setup.py").exists()
        yield Finding("hidden-package", cause, ["it has no compiled _C module", *beside, *hides], fix)
    elif not any(map(environment.can_import, binaries)):
        evidence = [f"it has {binaries[0].name}", f"this is Python {environment.version}"]
        fix = f"{pip} install --force-reinstall {name}"
        yield Finding("hidden-package", f"{found} was built for another Python", evidence, fix)


def parsed_version(environment: Environment, name: str) -> Version | None:
    """None if the package is absent, or its version is not one."""
    try:
        return Version(environment.version_of(name) or "")
    except InvalidVersion:
        return None


def _vision_for(torch: Version) -> int | None:
    """The minor version of the torchvision that goes with a torch."""
    return torch.minor + 15 if torch.major == 2 else torch.minor + 1 if torch.major == 1 and torch.minor >= 4 else None


def torch_versions(environment: Environment) -> Iterator[Finding]:
    """Whether the packages that depend on torch accept the one that is installed."""
    if not (torch := parsed_version(environment, "torch")):
        return
    pip = environment.pip
    for site in environment.site_folders:
        if len(records := sorted(site.glob("torch-*-info"))) > 1:
            fix = f"{pip} uninstall torch  # until none is left, then install it once"
            yield Finding("torch-version", "pip has several records of torch", [*map(str, records)], fix)
    for name in environment.distributions:
        own, reinstall = parsed_version(environment, name), f"{pip} install --upgrade torch {name}"
        pins = [pin for pin in environment.requirements(name) if pin.name == "torch"]
        is_unpinned = not any(pin.specifier for pin in pins)
        if failed := next((pin for pin in pins if not pin.specifier.contains(torch, prereleases=True)), None):
            evidence = [f"{name} {own} requires {failed}", f"torch is {torch}"]
            if torch.is_prerelease:
                wanted = next(iter(failed.specifier)).version
                fix = f"PYTORCH_BUILD_VERSION={wanted} PYTORCH_BUILD_NUMBER=1 {pip} install .  # in torch's source"
                yield Finding(
                    "torch-version", "pip will replace this torch, which calls itself a pre-release", evidence, fix
                )
            else:
                yield Finding("built-for-other-torch", f"{name} was made for another torch", evidence, reinstall)
        elif own and name == "torchvision" and is_unpinned and _vision_for(torch) not in (None, own.minor):
            evidence = [f"torchvision is {own}", f"torch {torch} goes with torchvision 0.{_vision_for(torch)}"]
            fix = f"{pip} install torch=={torch.public} 'torchvision==0.{_vision_for(torch)}.*'"
            yield Finding("built-for-other-torch", "torchvision was made for another torch", evidence, fix)
        elif own and name in ("torchvision", "torchaudio"):
            tags = {tag for tag in (torch.local, own.local) if tag and tag.startswith(("cu", "cpu", "rocm"))}
            if len(tags) > 1:
                evidence, fix = (
                    [f"{name} is {own}", f"torch is {torch}"],
                    f"{pip} install --force-reinstall torch {name}",
                )
                yield Finding("built-for-other-torch", f"{name} was built for another CUDA than torch", evidence, fix)
