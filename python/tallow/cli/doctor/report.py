"""Runs the checks, and gathers what is worth knowing whether or not it is a fault."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tallow import _C, __config__
from tallow.cli.doctor import elf, linking, nvidia, packages, records
from tallow.cli.doctor.case import TORCH_LIBRARIES, TORCH_SYMBOL, Case, Finding
from tallow.cli.doctor.environment import Environment
from tallow.cli.doctor.machine import Machine, architecture, gcc_release

Report = dict[str, Any]
_NVIDIA = r"lib(cuda|cudart|nvrtc|cublas|cublasLt|cudnn|cudnn_graph|nccl|cusparse|cusolver|cufft|curand|nvJitLink)\.so"
_TRIAL_SECONDS = 120


def _cases(environment: Environment, files: list[Path], is_own: bool) -> list[Case]:
    own = Path(__config__._package_folder())
    torch, tallow = environment.built("torch"), own if is_own else environment.built("tallow")
    if files:
        wanted = [symbol.name for file in filter(None, map(elf.read, files)) for symbol in file.symbols[1]]
        uses_torch = any(map(TORCH_SYMBOL.match, wanted)) or any(elf.links_with(f, TORCH_LIBRARIES) for f in files)
        uses_tallow = any(elf.links_with(file, r"libtallow\.so") for file in files)
        return [Case(environment, torch if uses_torch else tallow if uses_tallow else None, files)]
    present = [tallow] if is_own else [package for package in (torch, tallow) if package]
    return [Case(environment, package) for package in present or [None]]


def _meant_for_tallow(environment: Environment, files: list[Path], is_own: bool) -> list[Path]:
    """The files that need libtorch but would run under Tallow. Installed ones are PyTorch's affair, if it is there."""
    is_alone = not environment.built("torch") and (is_own or environment.built("tallow"))
    if not (is_alone or (files and is_own)):
        return []
    installed = (file for site in environment.site_folders for file in sorted(site.rglob("*.so")))
    foreign = [file for file in files or installed if elf.links_with(file, TORCH_LIBRARIES)]
    return [file for file in foreign if files or ((found := elf.read(file)) and found.text(rb"\0PyInit_"))]


def _libraries(case: Case) -> dict[str, dict[str, str | None]]:
    driver = case.driver(case.process)
    return {
        str(library.path): {
            "name": library.path.name,
            "version": nvidia.version_of(case, library),
            "origin": case.environment.origin(library.path)[0],
            "path": str(library.path),
        }
        for library in [*filter(None, [driver]), *case.process.libraries]
        if re.match(_NVIDIA, library.path.name)
    }


def _describe(cases: list[Case]) -> Report:
    environment, machine = cases[0].environment, cases[0].machine
    compiler = machine.program((machine.variables.get("CC") or "cc").split()[0])
    release = gcc_release(compiler) if compiler else None
    return {
        "python": f"{environment.version} at {environment.python}",
        "packages": [
            f"{case.package.name} {environment.version_of(case.package.name) or 'built in place'} at {case.package}"
            for case in cases
            if case.package
        ],
        "compiler": compiler and f"{compiler.resolve()}{f' (gcc {release})' if release else ''}",
        "driver": cases[0].driver_version(cases[0].process),
        "gpus": [f"{model} (sm_{sm})" if (sm := architecture(model)) else model for model in machine.gpus],
        "libraries": [*{path: entry for case in cases for path, entry in _libraries(case).items()}.values()],
    }


def _try_devices(report: Report, findings: list[Finding]) -> None:
    """Its kernels go to a cache that is thrown away. What it sees at work outranks what the files suggest."""
    with tempfile.TemporaryDirectory() as cache:
        home = str(Path(__file__).parents[3])
        start = f"import sys; sys.path.append({home!r}); from tallow.cli.doctor.trial import main; main()"
        variables = os.environ | {"TALLOW_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        pipe, command = subprocess.PIPE, [sys.executable, "-BPc", start]
        with subprocess.Popen(command, env=variables, stdout=pipe, stderr=pipe, text=True, errors="replace") as trial:
            try:
                said, complaints = trial.communicate(timeout=_TRIAL_SECONDS)
            except subprocess.TimeoutExpired:
                trial.kill()
                said, complaints = trial.communicate()[0], f"it did not finish in {_TRIAL_SECONDS} s"
    facts = [json.loads(line) for line in said.splitlines() if line.startswith('["')]
    report["build"] = f"{_C._version()}; " + "; ".join(f"{key} {value}" for key, value in __config__._entries().items())
    report["instruction set"] = next((fact[1] for fact in facts if fact[0] == "instruction set"), None)
    report["lapack"] = next((fact[1] for fact in facts if fact[0] == "lapack"), None)
    report["gpus"] = report["gpus"] or [fact[1] for fact in facts if fact[0] == "gpu"]
    versions = {fact[1]: fact[2] for fact in facts if fact[0] == "version"}
    for entry in report["libraries"]:
        entry["version"] = entry["version"] or versions.get(entry["name"].partition(".")[0])
    checks = report["checks"] = [
        dict(zip(("device", "name", "result"), fact[1:])) for fact in facts if fact[0] == "check"
    ]

    failures = ["{name} on {device}: {result}".format(**check) for check in checks if check["result"] != "ok"]
    if trial.returncode:
        failures += [f"the trial ended with status {trial.returncode}", *complaints.splitlines()[-3:]]
    if failures:
        fix = "mend the other faults first" if findings else "report it, with the output of `tallow doctor --json`"
        findings.append(Finding("failed-trial", "a small computation fails", failures, fix))
    elif any(check["device"] != "cpu" for check in checks):
        findings[:] = [found for found in findings if found.fault not in ("no-driver", "driver-mismatch", "old-driver")]


def examine(python: Path | None, files: list[Path], root: Path | None) -> Report:
    """With no argument, it examines this Tallow, and tries its devices. Otherwise it only reads."""
    environment = Environment(python or Path(sys.executable), Machine(root or Path("/"), os.environ))
    cases = _cases(environment, files, is_own=python is None)
    checks = linking.CHECKS + nvidia.LIBRARY_CHECKS + (() if files else nvidia.MACHINE_CHECKS)
    found = [finding for case in cases for check in checks for finding in check(case)]
    if foreign := list(linking.built_for_libtorch(_meant_for_tallow(environment, files, is_own=python is None))):
        found = foreign + [finding for finding in found if not re.match(TORCH_LIBRARIES, finding.cause)]
    if not files:
        fixes = {finding.fix for finding in found}
        about_records = records.examine(environment, ("torch", "tallow") if python else ("tallow",))
        found += [finding for finding in about_records if finding.fix not in fixes]
    if python and not files:
        found += [finding for name in ("torch", "tallow") for finding in packages.hidden_package(environment, name)]
        found += packages.torch_versions(environment)
    findings: list[Finding] = []
    for finding in found:
        if not any((finding.cause, finding.fix) == (earlier.cause, earlier.fix) for earlier in findings):
            findings.append(finding)
    report = {"files": [*map(str, files)]} if files else {}
    report |= _describe(cases)
    if not (python or files or root):
        _try_devices(report, findings)
    return report | {"findings": [asdict(finding) for finding in findings]}
