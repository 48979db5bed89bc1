"""Libraries that are not found, or that lack what others need of them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tallow.cli.doctor import elf, records
from tallow.cli.doctor.case import TORCH_LIBRARIES, TORCH_SYMBOL, Case, Finding
from tallow.cli.doctor.elf import Symbol
from tallow.cli.doctor.loader import Library
from tallow.cli.doctor.machine import first, numbers

_WHEELS = {"cudart": "cuda-runtime", "nvrtc": "cuda-nvrtc", "cupti": "cuda-cupti", "cublasLt": "cublas"}
_WHEELS |= {name: name.lower() for name in ("cublas", "cusparse", "nvJitLink", "cufft", "curand", "cusolver", "cufile")}
_OWN_NUMBERS = ("cusparse", "cufft", "curand", "cusolver", "cufile")  # their major version is not CUDA's
_NEW_STRINGS = re.compile(r"__cxx11|B5cxx11")


def nvidia_wheel(soname: str, cuda: int | None = None) -> str | None:
    """The requirement that brings a library. Unless it is given, the release of CUDA is that in the library's name."""
    stem, major = first(r"^lib([A-Za-z]+)", soname) or "", numbers(first(r"\.so\.(.*)", soname))[:1]
    if stem in ("cudnn", "nccl", "cusparseLt", "nvshmem"):
        return f"'nvidia-{stem.lower()}-cu{cuda}=={major[0]}.*'" if cuda and major else None
    if stem not in _WHEELS or not major:
        return None
    if (cuda := (cuda or major[0]) if stem in _OWN_NUMBERS else major[0]) < 11:
        return None
    return f"'nvidia-{_WHEELS[stem]}=={major[0]}.*'" if cuda >= 13 else f"nvidia-{_WHEELS[stem]}-cu{cuda}"


def without_folder(case: Case, *folders: Path) -> str:
    """The command that takes folders off LD_LIBRARY_PATH."""
    kept = [str(folder) for folder in case.process.library_path if folder not in folders]
    return f"export LD_LIBRARY_PATH={shlex.quote(':'.join(kept))}" if kept else "unset LD_LIBRARY_PATH"


def _add_to_runpath(asker: Library, folder: Path) -> str:
    return f"patchelf --add-rpath {shlex.quote(str(folder))} {shlex.quote(str(asker.elf.path))}"


def _make_findable(case: Case, name: str, asker: Library, folder: Path) -> str:
    cuda = case.newest_cuda(case.process)
    if asker.path.name == "libtallow.so" and (wheel := nvidia_wheel(name, cuda)):
        return f"{case.environment.pip} install {wheel}  # or all that Tallow uses, with 'tallow[cu{cuda}]'"
    return _add_to_runpath(asker, folder)


def unloadable_files(case: Case) -> Iterator[Finding]:
    """A named file that the loader, or Python, would not take at all."""
    wanted = case.process.program.elf.kind
    for file in case.files:
        found = elf.read(file)
        if not found:
            with open(file, "rb") as opened:
                start = opened.read(24)
            cause = "is cut short or damaged" if start.startswith(b"\x7fELF") else "is not an ELF library"
            evidence = f"it has {file.stat().st_size} bytes, and begins {start!r}"
        elif found.kind != wanted:
            cause, evidence = "was built for another processor", f"it is {found.kind}, and Python is {wanted}"
        elif not case.environment.can_import(file):
            cause, evidence = "was built for another Python", f"this is Python {case.environment.version}"
        else:
            continue
        yield Finding("unloadable-file", f"{file} {cause}", [evidence], "build it again, or get a copy for this system")


def missing_libraries(case: Case) -> Iterator[Finding]:
    """A name that resolves to nothing."""
    environment = case.environment
    likely = [folder for site in environment.site_folders for folder in site.glob("nvidia/*/lib")]
    for top in (environment.prefix, *case.machine.folders("CUDA_HOME"), *case.machine.root.glob("usr/local/cuda*")):
        likely += [top / "lib", top / "lib64", *top.glob("targets/*/lib")]
    for name, asker in case.process.missing.items():
        if name == "libcuda.so.1" and not case.files:
            continue  # it is needed only where there is a GPU, and the driver's own check says more
        if incomplete := list(records.cut_short(environment, name)):
            yield from incomplete
            continue
        folders = [asker.path.parent, *likely]
        stem = name.partition(".so")[0]
        others = sorted({str(file) for folder in folders for file in folder.glob(f"{stem}.so*") if file.name != name})
        evidence = [
            f"{asker} needs it",
            *(f"{other} is not it: never link one to another major" for other in others[:2]),
        ]
        cuda = numbers(case.torch_cuda)[0] if case.torch_cuda else case.newest_cuda(case.process)
        if folder := next((folder for folder in folders if elf.read(folder / name)), None):
            evidence.append(f"it is in {folder}, which is not searched")
            fix = _make_findable(case, name, asker, folder)
        elif name == "libcuda.so.1":
            fix = "install NVIDIA's driver, or start the container with `--gpus all`"
        elif wheel := nvidia_wheel(name, cuda):
            fix = f"{environment.pip} install {environment.pinned(wheel)}"
        elif re.match(TORCH_LIBRARIES, name) and not case.is_torch:
            fix = f"import torch first; `tallow doctor --python PYTHON {asker.path}` examines it beside that PyTorch"
        else:
            fix = f"install the package that has {name}, in just that version"
        yield Finding("missing-library", f"{name} is not found", evidence, fix)


def found_only_by_this_shell(case: Case) -> Iterator[Finding]:
    """The driver's own libraries are excused, since containers are given them this way."""
    for name, asker in case.plain.missing.items():
        found = case.process.by_name.get(name)
        if found and not re.match(r"libcuda\.|libnvidia-", name):
            yield Finding(
                "shell-only-library",
                f"{name} is found only through this shell's LD_LIBRARY_PATH, so an editor will not find it",
                [f"{asker} needs it", f"here it is {found}"],
                _make_findable(case, name, asker, found.path.parent),
            )


def _qualified_name(mangled: str) -> str:
    """The namespaces and name at the start of a C++ symbol."""
    rest, parts = re.sub(r"^\D*", "", mangled.replace("B5cxx11", "")), []
    while length := first(r"^(\d+)", rest):
        parts.append(rest[len(length) : len(length) + int(length)])
        rest = rest[len(length) + int(length) :]
    return "::".join(parts)


def _string_abi(case: Case, library: Library, symbols: list[Symbol]) -> Finding | None:
    """Looks in libtorch for the same function with the other std::string."""
    if not (c10 := case.process.named(r"libc10\.so")):
        return None
    torch_is_new = any(map(_NEW_STRINGS.search, c10.elf.symbols[0]))
    torch = [other for other in case.process.libraries if re.match(TORCH_LIBRARIES, other.path.name)]
    for symbol in symbols:
        if bool(_NEW_STRINGS.search(symbol.name)) == torch_is_new:
            continue
        name = _qualified_name(symbol.name)
        last = name.rpartition(":")[2]
        for twin in (twin for other in torch for twin in other.elf.symbols[0] if last in twin):
            old, new = (symbol.name, twin) if torch_is_new else (twin, symbol.name)
            if _qualified_name(twin) == name and _NEW_STRINGS.search(new) and ("Ss" in old or "B5cxx11" in new):
                flag = "_GLIBCXX_USE_CXX11_ABI"
                return Finding(
                    "cxx11-abi",
                    f"{library.path.name} has {flag}={not torch_is_new:d}, and PyTorch has {torch_is_new:d}",
                    [f"{library} needs {name} as {symbol}", f"PyTorch has it as {twin}"],
                    f"build it again with CXXFLAGS=-D{flag}={torch_is_new:d}",
                )
    return None


def _shadowed(case: Case, library: Library, evidence: list[str]) -> Finding | None:
    """If it would load but for LD_LIBRARY_PATH."""
    changed = {
        found: case.plain.by_name[name]
        for name, found in case.process.by_name.items()
        if name in case.plain.by_name and case.plain.by_name[name].elf is not found.elf
    }
    twin = case.plain.by_name.get(library.elf.soname or library.path.name)
    involved = [found for found in changed if found == library or found.path.name in library.elf.needed]
    if not involved or not twin or twin in case.plain.unmet:
        return None
    folders = [found.path.parent for found in involved]
    swaps = [f"{found} is taken in place of {proper}" for found, proper in changed.items()]
    cause = f"LD_LIBRARY_PATH puts the libraries of {folders[0]} ahead of the right ones"
    return Finding("shadowed-library", cause, evidence + swaps, without_folder(case, *folders))


def _old_runtime(case: Case, library: Library, version: str) -> Finding:
    name = next(name for name, needed in library.elf.versions_needed.values() if needed == version)
    provider, family = case.process.by_name[name], version.partition("_")[0]
    newest = max(
        (v for v in provider.elf.versions_offered.values() if v.startswith(f"{family}_")), key=numbers, default=""
    )
    if family == "GLIBC":
        fix = "build it on this system or an older one, or take a build for an older glibc"
    elif case.environment.is_conda and provider.path.is_relative_to(case.environment.prefix):
        fix = f"conda install -p {shlex.quote(str(case.environment.prefix))} -c conda-forge libstdcxx libgcc"
    else:
        fix = "build it again with this system's compiler"
    evidence = [f"{library} needs {version}", f"{provider} goes up to {newest or 'no such version'}"]
    return Finding("old-runtime", f"the {name} that is loaded is older than {library.path.name} needs", evidence, fix)


def _explain(case: Case, library: Library, symbols: list[Symbol]) -> Finding | None:
    names, pip = [symbol for symbol in symbols if symbol.name] or symbols, case.environment.pip
    more = f" and {len(names) - 3} more" * (len(names) > 3)
    evidence = [f"{library} needs {', '.join(map(str, names[:3]))}{more}, which nothing defines"]
    runtimes = [s.version for s in symbols if not s.name and re.match(r"(GLIBC|GLIBCXX|CXXABI|GCC)_", s.version)]
    of_torch = [symbol for symbol in symbols if TORCH_SYMBOL.match(symbol.name)]
    if finding := _shadowed(case, library, evidence):
        return finding
    if runtimes:
        return _old_runtime(case, library, max(runtimes, key=numbers))
    if any(symbol.name.startswith("iJIT_") for symbol in symbols):
        mkl = case.environment.conda_package("mkl") or case.environment.version_of("mkl")
        fix = "conda install 'mkl<2024.1'" if case.environment.is_conda else f"{pip} install 'mkl<2024.1'"
        cause = "this PyTorch takes iJIT_NotifyEvent from MKL, which dropped it in 2024.1"
        return Finding("mkl-too-new", cause, [*evidence, f"MKL is {mkl}"], f"{fix}  # or upgrade torch")
    if of_torch and case.process.named(TORCH_LIBRARIES):
        package = library.path.parent.name
        paired = package in ("torchvision", "torchtext", "torchaudio")
        fix = f"{pip} install --force-reinstall torch {package}" if paired else "build it again against this PyTorch"
        cause = f"{library.path.name} was built for another release of PyTorch"
        return _string_abi(case, library, of_torch) or Finding("built-for-other-torch", cause, evidence, fix)
    if case.process.named(r"libcublas\.") == library and any("cublasLt" in str(symbol) for symbol in symbols):
        return None  # nvidia.py names this one
    if any(symbol.name.startswith("tl_") for symbol in symbols) and case.process.named("libtallow"):
        cause = f"{library.path.name} was built for a later Tallow"
        return Finding("undefined-symbol", cause, evidence, f"{pip} install --upgrade tallow  # or build it again")
    cause = f"{library.path.name} uses symbols that its libraries do not have"
    return Finding(
        "undefined-symbol", cause, evidence, "link it with the library that has them, in the version it was built for"
    )


def unmet_symbols(case: Case) -> Iterator[Finding]:
    """One finding for each file that lacks some, with the likeliest cause."""
    for library, symbols in case.process.unmet.items():
        if finding := _explain(case, library, symbols):
            yield finding


def executable_stacks(case: Case) -> Iterator[Finding]:
    """A program may start with such a library, but not open one later."""
    libc = case.process.by_name.get("libc.so.6")
    version = libc.elf.text(rb"release version (\d+\.\d+)") if libc else None
    for library in case.process.libraries if numbers(version) >= (2, 41) else ():
        if library.elf.wants_executable_stack and library not in case.process.at_start:
            yield Finding(
                "executable-stack",
                f"{library.path.name} asks for an executable stack, which glibc refuses from 2.41 on",
                [f"PT_GNU_STACK of {library} is executable or missing", f"glibc is {version}"],
                f"patchelf --clear-execstack {shlex.quote(str(library.elf.path))}  # or link with -z noexecstack",
            )


def pybind11_tags(case: Case) -> Iterator[Finding]:
    """Extensions know each other's types only if their tags agree. Those that use libtorch_python need its types."""
    files = [file for path in case.extensions if (file := elf.read(path))]
    if not case.files:
        files = [file for file in files if "libtorch_python.so" in file.needed]
    if (torch := case.process.by_name.get("libtorch_python.so")) and any(torch.path.name in f.needed for f in files):
        files.insert(0, torch.elf)
    tags = [(file.path, tag) for file in files if (tag := file.text(rb"__pybind11_internals_v\d+\w*?__(?=\0)"))]
    for path, tag in tags[1:]:
        if tag.replace("_call_once_storage__", "") != tags[0][1].replace("_call_once_storage__", ""):
            yield Finding(
                "pybind11-abi",
                f"{path.name} and {tags[0][0].name} have different pybind11 ABIs, so an object of one is an "
                "'incompatible function argument' to the other",
                [f"{path} has {tag}", f"{tags[0][0]} has {tags[0][1]}"],
                f"build {path.name} again with the pybind11, compiler and ABI flags of {tags[0][0].name}",
            )


def built_for_libtorch(files: list[Path]) -> Iterator[Finding]:
    """Such a file knows only libtorch's tensors, even where it finds libtorch and loads."""
    for path in files:
        file = elf.read(path)
        if needed := [name for name in (file.needed if file else ()) if re.match(TORCH_LIBRARIES, name)]:
            cause = f"{path.name} was built against libtorch, so it cannot take Tallow's tensors"
            fix = "tallow pip install --no-build-isolation .  # build it again under Tallow, from a clean source folder"
            yield Finding("built-for-libtorch", cause, [f"{path} needs {', '.join(needed)}"], fix)


def numpy_abi(case: Case) -> Iterator[Finding]:
    """What was built for NumPy 2 tries its new name too."""
    version = case.environment.version_of("numpy")
    torch = case.process.by_name.get("libtorch_python.so")
    for path in [*([torch.path] if torch else []), *case.extensions] if numbers(version) >= (2,) else ():
        file = elf.read(path)
        if (
            file
            and file.text(rb"numpy\.core\._multiarray_umath")
            and not file.text(rb"numpy\._core\._multiarray_umath")
        ):
            evidence = [f"{path} knows numpy.core but not numpy._core", f"NumPy is {version}"]
            fix = f"{case.environment.pip} install 'numpy<2'  # or upgrade what {path.name} belongs to"
            yield Finding("numpy-abi", f"{path.name} was built for NumPy 1", evidence, fix)


CHECKS = (
    unloadable_files,
    missing_libraries,
    found_only_by_this_shell,
    unmet_symbols,
    executable_stacks,
    pybind11_tags,
    numpy_abi,
)
