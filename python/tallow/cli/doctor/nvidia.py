"""NVIDIA's libraries, driver and toolkit, and whether they suit each other and the GPU."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from tallow.cli.doctor.case import DRIVER_FOR_CUDA, Case, Finding
from tallow.cli.doctor.linking import nvidia_wheel, without_folder
from tallow.cli.doctor.loader import Library
from tallow.cli.doctor.machine import architecture, first, gcc_release, numbers, text_of

_FIRST_CUDA = {80: (11, 0), 86: (11, 1), 89: (11, 8), 90: (11, 8), 100: (12, 8), 120: (12, 8)}
_OLDEST_GPU = {12: 50, 13: 75}
_BUILTINS = rb"libnvrtc-builtins\.so\.(\d+\.\d+)"
_NCCL_VERSION = rb"NCCL version (\d+\.\d+\.\d+\+cuda\d+\.\d+)"


def version_of(case: Case, library: Library) -> str | None:
    """From its name, its package or its text."""
    pattern = {"libnvrtc.": _BUILTINS, "libnccl.": _NCCL_VERSION}.get(library.path.name.partition("so")[0])
    return (
        library.version or case.environment.origin(library.path)[1] or (pattern and library.elf.text(pattern)) or None
    )


def _keep_one(case: Case, *libraries: Library) -> str:
    folders = [library.path.parent for library in libraries if library.path.parent in case.process.library_path]
    if folders:
        return without_folder(case, *folders)
    wheel = nvidia_wheel(libraries[0].path.name, _cuda(case))
    reinstall = f"{case.environment.pip} install --force-reinstall {wheel}  # and " if wheel else ""
    return f"{reinstall}remove all copies but one from the search path"


def _cuda(case: Case) -> int:
    return numbers(case.torch_cuda)[0] if case.torch_cuda else case.newest_cuda(case.process)


def mixed_cublas(case: Case) -> Iterator[Finding]:
    """Releases share a soname, but only the two halves of one fit together."""
    cublas, lt = case.process.named(r"libcublas\."), case.process.named(r"libcublasLt\.")
    if not cublas or not lt or lt.path.name not in cublas.elf.needed:
        return
    unmet = [f"it lacks {symbol}" for symbol in case.process.unmet.get(cublas, ()) if "cublasLt" in str(symbol)]
    if unmet or (cublas.version and lt.version and cublas.version != lt.version):
        evidence = [f"cuBLAS is {cublas}", f"cuBLASLt is {lt}", *unmet[:2]]
        yield Finding(
            "mixed-cublas", "cuBLAS and cuBLASLt are of different releases", evidence, _keep_one(case, cublas, lt)
        )


def mixed_cudnn(case: Case) -> Iterator[Finding]:
    """All its parts must be of one installation, and no older than the one that PyTorch was built with."""
    if not (main := case.process.named("libcudnn")):
        return
    major = first(r"(\.so\.\d+)", main.path.name) or ""
    parts = [
        part for name, part in case.process.by_name.items() if name.startswith("libcudnn") and name.endswith(major)
    ]
    odd = [part for part in parts if (part.elf.path.parent, part.version) != (main.elf.path.parent, main.version)]
    if odd:
        evidence = [str(part) for part in (main, *odd)]
        yield Finding("mixed-cudnn", "cuDNN's parts come from two installations", evidence, _keep_one(case, main, *odd))
    for pin in case.environment.requirements("torch") if case.is_torch and not odd else ():
        pinned = first(r"==([\d.]+)", str(pin.specifier)) if "cudnn" in pin.name else None
        if pinned and (version := version_of(case, main)) and numbers(version)[:2] < numbers(pinned)[:2]:
            on_path = main.path.parent in case.process.library_path
            fix = _keep_one(case, main) if on_path else f"{case.environment.pip} install {pin.name}=={pinned}"
            evidence = [f"{main} is {version}", f"torch requires {pin.name}=={pinned}"]
            yield Finding("mixed-cudnn", "the cuDNN that is loaded is older than PyTorch's own", evidence, fix)


def nvrtc_builtins(case: Case) -> Iterator[Finding]:
    """NVRTC asks the loader for its companion by name. Tallow, and later PyTorch, first open the one beside it."""
    nvrtc = case.process.named(r"libnvrtc\.so")
    if not nvrtc or not (version := nvrtc.elf.text(_BUILTINS)):
        return
    name = f"libnvrtc-builtins.so.{version}"
    beside = (nvrtc.path.parent / name).exists()
    opens_it = case.is_tallow or (case.package and "nvrtc-builtins" in text_of(case.package / "__init__.py"))
    if case.process.find(name, nvrtc) or (beside and opens_it):
        return
    if beside:
        evidence, fix = (
            "it lies beside NVRTC, but off the path",
            f"patchelf --add-rpath '$ORIGIN' {shlex.quote(str(nvrtc.elf.path))}",
        )
    else:
        evidence = "it is neither on the path nor beside NVRTC"
        fix = f"{case.environment.pip} install --force-reinstall {nvidia_wheel(nvrtc.path.name) or 'nvidia-cuda-nvrtc'}"
    yield Finding("nvrtc-builtins", f"NVRTC cannot find {name}", [f"{nvrtc} opens it", evidence], fix)


def nccl_release(case: Case) -> Iterator[Finding]:
    """The wheels for CUDA 12 and 13 install the same file, so the later one wins."""
    nccl = case.process.named(r"libnccl\.so")
    if not nccl or not (version := nccl.elf.text(_NCCL_VERSION)):
        return
    built_for, wanted = numbers(version)[3], _cuda(case)
    if built_for != wanted if case.torch_cuda else built_for > wanted:
        user = f"PyTorch is built for CUDA {case.torch_cuda}" if case.torch_cuda else f"the driver runs CUDA {wanted}"
        fix = f"{case.environment.pip} install --force-reinstall --no-deps nvidia-nccl-cu{wanted}"
        fix = without_folder(case, nccl.path.parent) if nccl.path.parent in case.process.library_path else fix
        yield Finding("nccl-other-cuda", f"NCCL was built for CUDA {built_for}", [f"{nccl} is {version}", user], fix)


def gpu_architecture(case: Case) -> Iterator[Finding]:
    """A cubin runs on its own major architecture from its minor on, and PTX on anything later."""
    gpus = {model: sm for model in case.machine.gpus if (sm := architecture(model))}
    torch, nvrtc = case.process.named(r"libtorch_cuda\.so"), case.process.named(r"libnvrtc\.so")
    code = set(torch.elf.gpu_code()) if torch and gpus else set()
    release = numbers(nvrtc.elf.text(_BUILTINS)) if nvrtc and gpus else ()
    for model, sm in gpus.items():
        if code and not any(built <= sm and (is_ptx or built // 10 == sm // 10) for is_ptx, built in code):
            has = " ".join(f"{'compute' if is_ptx else 'sm'}_{built}" for is_ptx, built in sorted(code))
            fix = f"install a build for a CUDA that knows it, or build with TORCH_CUDA_ARCH_LIST={sm // 10}.{sm % 10}"
            evidence = [f"{model} is sm_{sm}", f"{torch} has {has}"]
            yield Finding("gpu-architecture", f"this PyTorch has no code for sm_{sm}", evidence, fix)
        elif release and (release < _FIRST_CUDA.get(sm, ()) or sm < _OLDEST_GPU.get(release[0], 0)):
            cause = f"NVRTC {release[0]}.{release[1]} cannot compile for sm_{sm}"
            if sm < _OLDEST_GPU[12]:
                fix = "use a later GPU: CUDA 12 starts at sm_50"
            else:
                removal = f"{case.environment.pip} uninstall nvidia-cuda-nvrtc nvidia-cublas; " * (release[0] > 12)
                fix = f"{removal}{case.environment.pip} install --upgrade nvidia-cuda-nvrtc-cu12 nvidia-cublas-cu12"
            yield Finding("gpu-architecture", cause, [f"{model} is sm_{sm}", f"NVRTC is {nvrtc}"], fix)


def driver(case: Case) -> Iterator[Finding]:
    """With no NVIDIA device, no driver is needed."""
    machine, library = case.machine, case.driver(case.process)
    if not machine.nvidia_device:
        return
    there, folder = f"there is a GPU: {machine.nvidia_device}", library.path.parent if library else None
    off_path = without_folder(case, folder) if folder in case.process.library_path else None
    access = "install NVIDIA's driver, or start the container with `--gpus all`"
    if not library:
        yield Finding("no-driver", "NVIDIA's driver is not installed", [there, "libcuda.so.1 is not found"], access)
    elif "stubs" in (library.path.parent.name, library.elf.path.parent.name):
        cause = "the toolkit's stub, which is only for linking, is loaded in place of the driver"
        yield Finding(
            "no-driver", cause, [f"libcuda.so.1 is {library}"], off_path or f"rm {shlex.quote(str(library.path))}"
        )
    elif not any((machine.root / "dev" / name).exists() for name in ("nvidiactl", "dxg")):
        yield Finding("no-driver", "the driver cannot be reached", [there, "there is no /dev/nvidiactl"], access)
    elif "compat" in library.elf.path.parts and library.version != machine.kernel_driver:
        evidence = [f"libcuda.so.1 is {library}", f"the kernel module is {machine.kernel_driver}"]
        fix = off_path or f"take {folder} out of /etc/ld.so.conf.d, and run `sudo ldconfig`"
        yield Finding("driver-mismatch", "a compat copy of libcuda hides the host's", evidence, fix)
    elif machine.kernel_driver and case.driver_version(case.process) != machine.kernel_driver:
        evidence = [f"libcuda.so.1 is {library}", f"the kernel module is {machine.kernel_driver}"]
        cause = "the driver's library and its kernel module differ, as after an upgrade"
        yield Finding("driver-mismatch", cause, evidence, off_path or "sudo reboot")
    if machine.variables.get("CUDA_VISIBLE_DEVICES") == "":
        cause = "CUDA_VISIBLE_DEVICES is empty, which hides every GPU"
        yield Finding("gpus-hidden", cause, [there], "unset CUDA_VISIBLE_DEVICES")


def driver_age(case: Case) -> Iterator[Finding]:
    """The version that nvidia-smi shows is the newest CUDA that the driver can run."""
    version = case.driver_version(case.process)
    cuda = numbers(case.torch_cuda)[0] if case.torch_cuda else 12 if case.tallow_has_cuda else 0
    user, other = (f"PyTorch is built for CUDA {case.torch_cuda}", "install a PyTorch for an older CUDA")
    if case.tallow_has_cuda:
        user, other = "Tallow needs CUDA 12 or later", "use the CPU"
        if "libnvrtc.so.12" in case.process.missing and case.tallow_finds(case.process, "libnvrtc", "cuda_nvrtc", [13]):
            cuda, user = 13, "the only NVRTC here is that of CUDA 13"
            other = f"run {case.environment.pip} install 'tallow[cu12]'"
    if version and case.machine.nvidia_device and numbers(version)[0] < (needed := DRIVER_FOR_CUDA.get(cuda, 0)):
        evidence = [f"the driver is {version}", user]
        yield Finding("old-driver", f"CUDA {cuda} needs driver {needed}", evidence, f"upgrade the driver, or {other}")


def cpu_build(case: Case) -> Iterator[Finding]:
    """Only where a GPU is ready to be used."""
    environment = case.environment
    if not case.package or not (
        case.machine.kernel_driver or (case.machine.nvidia_device and case.driver(case.process))
    ):
        return
    has_driver = f"the driver is {case.driver_version(case.process)}"
    if case.is_torch and not case.torch_cuda and not (case.package / "lib/libtorch_cuda.so").exists():
        version = environment.conda_package("pytorch") or environment.version_of("torch")
        fix = f"{environment.pip} uninstall torch; {environment.pip} install torch  # from an index of CUDA builds"
        fix = "conda install 'pytorch=*=*cuda*'" if environment.conda_package("pytorch") else fix
        evidence = [f"torch {version} has no CUDA version and no libtorch_cuda.so", has_driver]
        yield Finding("cpu-build", "this PyTorch was built without CUDA", evidence, fix)
    if case.is_tallow and not case.tallow_has_cuda:
        fix = f"USE_CUDA=1 {environment.pip} install .  # in Tallow's source folder"
        yield Finding("cpu-build", "this Tallow was built with USE_CUDA=0", [has_driver], fix)


def toolkit(case: Case) -> Iterator[Finding]:
    """For building PyTorch or its extensions. Tallow needs no toolkit."""
    machine = case.machine
    if case.is_tallow:
        return
    config = machine.toolkit_header("crt/host_config.h")
    compiler = machine.program(machine.variables.get("CUDAHOSTCXX") or "gcc")
    limit = first(r"^#\s*if __GNUC__ > (\d+)", text_of(config)) if config else None
    if limit and compiler and (release := gcc_release(compiler)) and release > int(limit):
        evidence = [f"{config} allows gcc {limit} at most", f"{compiler} is gcc {release}"]
        fix = f"export CUDAHOSTCXX=g++-{limit} NVCC_CCBIN=g++-{limit}  # after installing it"
        yield Finding("gcc-too-new", f"nvcc does not accept gcc {release}", evidence, fix)
    header = machine.toolkit_header("cuda.h")
    number = first(r"^#define CUDA_VERSION (\d+)", text_of(header)) if header else None
    if number and case.torch_cuda and int(number) // 1000 != _cuda(case):
        evidence = [f"{header} is of CUDA {int(number) // 1000}.{int(number) % 1000 // 10}"]
        evidence += [f"PyTorch is built for CUDA {case.torch_cuda}"]
        evidence += [f"{folder}/nvcc is on PATH" for folder in machine.folders("PATH") if (folder / "nvcc").exists()]
        right = max(machine.root.glob(f"usr/local/cuda-{_cuda(case)}*"), default=None)
        fix = f"export CUDA_HOME={right or f'/usr/local/cuda-{case.torch_cuda}  # after installing it'}"
        yield Finding("toolkit-mismatch", "extensions would be built with another CUDA than PyTorch", evidence, fix)


LIBRARY_CHECKS = (mixed_cublas, mixed_cudnn, nvrtc_builtins, nccl_release)
MACHINE_CHECKS = (driver, driver_age, gpu_architecture, cpu_build, toolkit)
