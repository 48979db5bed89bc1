"""A made-up machine with a healthy CUDA PyTorch, in real ELF files, for the doctor's tests to break."""

import struct
import subprocess
from pathlib import Path

CHECK_FAIL = "_ZN3c106detail14torchCheckFailEPKcS2_jRK"
OLD_STRING, NEW_STRING = "Ss", "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
PYBIND11 = "__pybind11_internals_v5_gcc_libstdcpp_cxxabi1016__"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def library(path, defines=(), needs=(), uses=(), version=None, text=(), gpu_code=(), rpath=None, flags=()):
    """Links a shared library. A name such as libx.so.1.2 gets the soname libx.so.1, and a link of that name."""
    stem, so, rest = path.name.partition(".so")
    soname = path.name if "builtins" in stem else stem + so + ".".join(rest.split(".")[:2])
    source = [f'int d{i} __asm__("{name}") = 1;' for i, name in enumerate(defines)]
    source += [f'extern int u{i} __asm__("{name}"); int *use{i} = &u{i};' for i, name in enumerate(uses)]
    source += [f'const char text{i}[] = "{words}";' for i, words in enumerate(text)]
    if gpu_code:
        entries = b"".join(struct.pack("<H2xIQ12xI40x", kind, 64, 8, sm) for kind, sm in gpu_code)
        fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
        source += [
            f'__attribute__((section(".nv_fatbin"))) const unsigned char code[] = {{{str(list(fatbin))[1:-1]}}};'
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    command = ["cc", "-shared", "-fPIC", "-nostdlib", "-xc", "-", "-xnone", "-Wl,--no-as-needed", *needs, "-o", path]
    command += [f"-Wl,-soname,{soname}", *([f"-Wl,--enable-new-dtags,-rpath,{rpath}"] if rpath else []), *flags]
    if version:
        command += [f"-Wl,--version-script={write(path.with_suffix('.map'), version + ' { global: *; };')}"]
    subprocess.run(command, input="\n".join(source), text=True, check=True)
    if soname != path.name:
        path.with_name(soname).unlink(missing_ok=True)
        path.with_name(soname).symlink_to(path.name)
    return path


class World:
    """The folders. `build` fills them."""

    def __init__(self, top: Path):
        self.top, self.root, self.prefix = top, top / "root", top / "env"
        self.system, self.toolkit = self.root / "lib64", self.root / "usr/local/cuda"
        self.python = self.prefix / "bin/python3.12"
        self.site = self.prefix / "lib/python3.12/site-packages"
        self.torch, self.nvidia = self.site / "torch", self.site / "nvidia/all/lib"

    def package(self, name, version, *requirements):
        for old in self.site.glob(f"{name}-*.dist-info"):
            old.rename(self.site / f"{name}-{version}.dist-info")
        fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requirements)]
        write(self.site / f"{name}-{version}.dist-info/METADATA", "\n".join(fields))

    def gpu(self, model):
        write(self.root / "proc/driver/nvidia/gpus/0000:01:00.0/information", f"Model: \t\t {model}\nIRQ: 9\n")

    def kernel_module(self, version):
        line = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue Oct 29 2024\nGCC version: 12.2.0\n"
        write(self.root / "proc/driver/nvidia/version", line)

    def torch_library(self, name, needs=(), **how):
        rpath = "$ORIGIN:$ORIGIN/../../nvidia/all/lib"
        return library(self.torch / "lib" / name, needs=needs, rpath=rpath, **how)

    def extension(self, name="ops.cpython-312.so", needs=("libc10.so",), **how):
        return library(self.site / name, needs=[self.torch / "lib" / needed for needed in needs], **how)

    def build(self):
        libc = library(self.system / "libc.so.6", text=["stable release version 2.39."])
        library(self.system / "libcuda.so.550.54.15", flags=["-Wl,-soname,libcuda.so.1"])
        (self.system / "libcuda.so.550").rename(self.system / "libcuda.so.1")
        library(self.python, ["PyLong_Type"], [libc], flags=["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"])
        self.gpu("NVIDIA GeForce RTX 3090")
        self.kernel_module("550.54.15")
        write(self.root / "dev/nvidiactl")
        write(self.toolkit / "include/cuda.h", "#define CUDA_VERSION 12040\n")
        write(self.toolkit / "include/crt/host_config.h", "#if __GNUC__ > 13\n#error\n#endif\n")

        def nvidia(name, *arguments, **how):
            return library(self.nvidia / name, *arguments, rpath="$ORIGIN", **how)

        lt = nvidia("libcublasLt.so.12.4.5", ["cublasLtGetStatusString"], version="libcublasLt.so.12")
        link = nvidia("libnvJitLink.so.12", ["__nvJitLinkComplete_12_4"], version="libnvJitLink.so.12")
        for name in ("libnvrtc-builtins.so.12.4", "libcudnn_heuristic.so.9", "libcudnn_engines_precompiled.so.9"):
            nvidia(name)
        cuda = [
            nvidia("libcublas.so.12.4.5", needs=[lt], uses=["cublasLtGetStatusString"]),
            nvidia("libcusparse.so.12", needs=[link], uses=["__nvJitLinkComplete_12_4"]),
            nvidia("libnvrtc.so.12", text=["libnvrtc-builtins.so.12.4"]),
            nvidia("libnccl.so.2", text=["NCCL version 2.21.5+cuda12.4"]),
            nvidia("libcudnn.so.9"),
        ]
        self.torch_library("libtorch_global_deps.so", cuda)
        parts = [
            self.torch_library("libc10.so", defines=[CHECK_FAIL + NEW_STRING]),
            self.torch_library("libtorch_cpu.so", defines=["_ZN2at4_ops3add4callEv"]),
            self.torch_library("libtorch_cuda.so", gpu_code=[(2, 70), (2, 80)]),
        ]
        names = [PYBIND11, "numpy._core._multiarray_umath", "numpy.core._multiarray_umath"]
        binding = self.torch_library("libtorch_python.so", parts, uses=["PyLong_Type"], text=names)
        library(self.torch / "_C.cpython-312.so", needs=[binding], rpath="$ORIGIN/lib")
        self.extension("fine.cpython-312.so", ["libtorch_python.so"], uses=[CHECK_FAIL + NEW_STRING], text=[PYBIND11])
        write(self.torch / "__init__.py", "open(__file__ + '.ran', 'w')")
        write(self.torch / "version.py", "cuda: Optional[str] = '12.4'\n")
        self.package("torch", "2.5.1+cu124", "nvidia-cudnn-cu12==9.1.0.70; platform_system == 'Linux'")
        self.package("torchvision", "0.20.1+cu124", "torch==2.5.1", "torch==1.0; extra == 'old'")
        self.package("numpy", "2.1.0")
        return self
