"""Each test breaks a healthy environment in one way, and the doctor must name that fault and no other."""

import json
import os
import shutil
import struct
import subprocess
import sys

import pytest
from doctor_world import CHECK_FAIL, NEW_STRING, OLD_STRING, PYBIND11, World, library, write

pytest.importorskip("elftools")
pytestmark = pytest.mark.tallow_only
SHELL = ("LD_LIBRARY_PATH", "PYTHONPATH", "CONDA_PREFIX", "CC", "TALLOW_CUDA_PATH")


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return World(tmp_path_factory.mktemp("healthy")).build()


@pytest.fixture
def w(healthy, tmp_path, monkeypatch, capsys):
    """A copy of the healthy world. `w.shell` holds the variables, and `w.doctor(...)` gives the findings."""
    from tallow.cli import main

    def doctor(*arguments):
        with monkeypatch.context() as patch:
            for name in [*SHELL, *(name for name in os.environ if name.startswith("CUDA"))]:
                patch.delenv(name, raising=False)
            for name, value in world.shell.items():
                patch.setenv(name, str(value))
            patch.chdir(world.top)
            status = main(["doctor", "--json", "--python", *map(str, (world.python, "--root", world.root, *arguments))])
        world.report = json.loads(capsys.readouterr().out)
        assert status == bool(world.report["findings"])
        return world.report["findings"]

    world = World(shutil.copytree(healthy.top, tmp_path / "world", symlinks=True))
    world.shell, world.doctor = {"PATH": world.root / "usr/bin", "HOME": world.top}, doctor
    return world


FAULTS = []


def fault(name, *words):
    """Registers a way to break the world, the fault that it is, and words that the finding must have."""
    return lambda breaks: FAULTS.append(pytest.param(breaks, name, words, id=breaks.__name__))


def on_library_path(w, name, *arguments, folder="old", **how):
    w.shell["LD_LIBRARY_PATH"] = w.top / folder
    return library(w.top / folder / name, *arguments, **how)


@fault("missing-library", "libnvJitLink.so.12", "libcusparse.so.12 needs it", "install nvidia-nvjitlink-cu12")
def library_of_another_major_version(w):
    (w.nvidia / "libnvJitLink.so.12").rename(w.nvidia / "libnvJitLink.so.13")


@fault("missing-library", "cuda/lib64, which is not searched", "patchelf --add-rpath")
def library_off_the_path(w):
    (w.toolkit / "lib64").mkdir()
    (w.nvidia / "libnvJitLink.so.12").rename(w.toolkit / "lib64/libnvJitLink.so.12")


@fault("mixed-cublas", "cublasLtGetStatusString@libcublasLt.so.12")
def cublas_lacks_a_symbol_of_cublaslt(w):
    (w.nvidia / "libcublasLt.so.12").unlink()
    library(w.system / "libcublasLt.so.12", ["other"], version="libcublasLt.so.12")


@fault("mixed-cublas", "12.4.5", "12.1.3")
def cublas_halves_of_two_releases(w):
    library(w.nvidia / "libcublasLt.so.12.1.3", ["cublasLtGetStatusString"], version="libcublasLt.so.12")


@fault("shadowed-library", "__nvJitLinkComplete_12_4@libnvJitLink.so.12", "export LD_LIBRARY_PATH=/harmless")
def older_toolkit_on_the_library_path(w):
    on_library_path(w, "libnvJitLink.so.12", ["__nvJitLinkComplete_12_1"], version="libnvJitLink.so.12")
    w.shell["LD_LIBRARY_PATH"] = f"{w.top}/old:/harmless"


@fault("mixed-cudnn", "old/libcudnn_heuristic.so.9", "unset LD_LIBRARY_PATH")
def cudnn_of_two_installations(w):
    on_library_path(w, "libcudnn_heuristic.so.9.0.0")


@fault("mixed-cudnn", "is 9.0.0", "install nvidia-cudnn-cu12==9.1.0.70")
def cudnn_older_than_the_pin(w):
    write(w.site / "nvidia_cudnn_cu12-9.0.0.dist-info/RECORD", "nvidia/all/lib/libcudnn.so.9,,\n")


@fault("nvrtc-builtins", "libnvrtc-builtins.so.12.4", "--force-reinstall nvidia-cuda-nvrtc-cu12")
def nvrtc_builtins_of_another_release(w):
    (w.nvidia / "libnvrtc-builtins.so.12.4").rename(w.nvidia / "libnvrtc-builtins.so.12.1")


@fault("nvrtc-builtins", "off the path")
def nvrtc_builtins_off_the_path(w):
    library(w.nvidia / "libnvrtc.so.12", text=["libnvrtc-builtins.so.12.4"])


@fault("gpu-architecture", "sm_90", "has sm_70 sm_80", "TORCH_CUDA_ARCH_LIST=9.0")
def gpu_newer_than_the_cubins(w):
    w.gpu("NVIDIA H100 80GB HBM3")


@fault("gpu-architecture", "NVRTC 12.4 cannot compile for sm_120")
def gpu_newer_than_nvrtc_though_there_is_ptx(w):
    w.gpu("NVIDIA GeForce RTX 5090")
    w.torch_library("libtorch_cuda.so", gpu_code=[(2, 80), (1, 80)])


@fault("old-driver", "CUDA 12 needs driver 525", "470.82.01")
def old_driver(w):
    w.kernel_module("470.82.01")
    (w.system / "libcuda.so.1").unlink()
    library(w.system / "libcuda.so.1")


@fault("driver-mismatch", "550.54.15", "535.104.05", "reboot")
def driver_upgraded_without_a_reboot(w):
    w.kernel_module("535.104.05")


@fault("driver-mismatch", "compat", "unset LD_LIBRARY_PATH")
def compat_driver(w):
    on_library_path(w, "libcuda.so.1", folder="compat")


@fault("no-driver", "libcuda.so.1 is not found")
def no_driver_for_a_pci_device(w):
    shutil.rmtree(w.root / "proc")
    (w.system / "libcuda.so.1").unlink()
    write(w.root / "sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n")
    write(w.root / "sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n")


@fault("no-driver", "stub")
def stub_driver(w):
    on_library_path(w, "libcuda.so.1", folder="stubs")


@fault("no-driver", "/dev/nvidiactl", "--gpus all")
def container_without_the_device(w):
    (w.root / "dev/nvidiactl").unlink()


@fault("gpus-hidden", "unset CUDA_VISIBLE_DEVICES")
def no_visible_devices(w):
    w.shell["CUDA_VISIBLE_DEVICES"] = ""


@fault("cpu-build", "2.5.1-cpu_0", "conda install")
def cpu_build_on_a_gpu_machine(w):
    write(w.torch / "version.py", "cuda = None\n")
    write(w.prefix / "conda-meta/pytorch-2.5.1-cpu_0.json", "{}")
    w.torch_library("libtorch_python.so", [w.torch / "lib/libc10.so"], text=[PYBIND11])
    (w.torch / "lib/libtorch_cuda.so").unlink()


@fault("cxx11-abi", "c10::detail::torchCheckFail", "-D_GLIBCXX_USE_CXX11_ABI=1")
def extension_with_the_old_string(w):
    w.extension(uses=[CHECK_FAIL + OLD_STRING])


@fault("cxx11-abi", "fine.cpython-312.so", "-D_GLIBCXX_USE_CXX11_ABI=0")
def torch_with_the_old_string(w):
    w.torch_library("libc10.so", defines=[CHECK_FAIL + OLD_STRING])


@fault("built-for-other-torch", "_ZN2at4_ops4gone", "--force-reinstall torch torchvision")
def torchvision_binary_for_another_torch(w):
    w.extension("torchvision/_C.so", uses=["_ZN2at4_ops4goneE" + NEW_STRING])


@fault("built-for-other-torch", "requires torch==2.4.0")
def torchvision_pins_another_torch(w):
    w.package("torchvision", "0.19.0", "torch==2.4.0")


@fault("built-for-other-torch", "torchvision==0.20.*")
def torchvision_without_a_pin(w):
    w.package("torchvision", "0.19.0")


@fault("built-for-other-torch", "0.20.1+cu118")
def torchvision_for_another_cuda(w):
    w.package("torchvision", "0.20.1+cu118", "torch==2.5.1")


@fault("hidden-package", "source folder", "setup.py", "site-packages/torch")
def started_in_the_checkout(w):
    write(w.top / "torch/__init__.py")
    write(w.top / "setup.py")


@fault("hidden-package", "my_torch.py")
def stray_script(w):
    write(w.top / "torch.py")


@fault("hidden-package", "_C.cpython-39.so", "Python 3.12")
def built_for_another_python(w):
    (w.torch / "_C.cpython-312.so").rename(w.torch / "_C.cpython-39.so")
    (w.site / "fine.cpython-312.so").unlink()


@fault("torch-version", "2.5.0a0+git12ab", "PYTORCH_BUILD_VERSION=2.5.1")
def source_build_is_a_pre_release(w):
    w.package("torch", "2.5.0a0+git12ab")


@fault("torch-version", "several records")
def two_records_of_torch(w):
    write(w.site / "torch-2.6.0.egg-info/PKG-INFO", "Name: torch\nVersion: 2.6.0")


@fault("gcc-too-new", "gcc 14", "CUDAHOSTCXX=g++-13")
def gcc_too_new_for_nvcc(w):
    write(w.root / "usr/bin/gcc").chmod(0o755)
    write(w.root / "usr/lib/gcc/x86_64-linux-gnu/14.2.0/crtbegin.o")


@fault("toolkit-mismatch", "CUDA 11.8", "cuda-11.8/bin/nvcc is on PATH", "export CUDA_HOME=")
def toolkit_of_another_major_version(w):
    write(w.top / "cuda-11.8/include/cuda.h", "#define CUDA_VERSION 11080\n")
    write(w.top / "cuda-11.8/bin/nvcc").chmod(0o755)
    w.shell["PATH"] = w.top / "cuda-11.8/bin"


@fault("old-runtime", "needs GLIBCXX_3.4.30", "goes up to GLIBCXX_3.4.29", "conda install")
def condas_libstdcxx_is_older(w):
    (w.prefix / "conda-meta").mkdir()
    library(w.prefix / "lib/libstdc++.so.6", ["wait"], version="GLIBCXX_3.4.29")
    system = library(w.system / "libstdc++.so.6", ["wait"], version="GLIBCXX_3.4.30")
    w.extension(needs=["libc10.so", system], uses=["wait"])


@fault("numpy-abi", "libtorch_python.so", "'numpy<2'")
def built_for_numpy_1(w):
    w.torch_library("libtorch_python.so", [w.torch / "lib/libc10.so"], text=[PYBIND11, "numpy.core._multiarray_umath"])


@fault("mkl-too-new", "MKL is 2024.2.2", "conda install 'mkl<2024.1'")
def mkl_without_ijit(w):
    w.torch_library("libtorch_cpu.so", uses=["iJIT_NotifyEvent"])
    write(w.prefix / "conda-meta/mkl-2024.2.2-h1_0.json", "{}")


@fault("executable-stack", "libtorch_cpu.so", "glibc is 2.41", "--clear-execstack")
def executable_stack(w):
    w.torch_library("libtorch_cpu.so", flags=["-Wl,-z,execstack"])
    assert w.doctor() == []  # an older glibc allows it
    library(w.system / "libc.so.6", text=["stable release version 2.41."])


@fault("shell-only-library", "libnvJitLink.so.12", "editor", "patchelf --add-rpath")
def found_only_through_the_shell(w):
    (w.nvidia / "libnvJitLink.so.12").unlink()
    on_library_path(w, "libnvJitLink.so.12", ["__nvJitLinkComplete_12_4"], version="libnvJitLink.so.12")


@fault("nccl-other-cuda", "2.28.9+cuda13.0", "nvidia-nccl-cu12")
def nccl_for_another_cuda(w):
    library(w.nvidia / "libnccl.so.2", text=["NCCL version 2.28.9+cuda13.0"])


@fault("unmet-requirement", "typing-extensions is 4.1.0", "install 'typing-extensions>=4.8'")
def requirement_too_old(w):
    w.package("torch", "2.5.1+cu124", "typing-extensions>=4.8", "absent; extra == 'more'")
    w.package("typing_extensions", "4.1.0")


@fault("unmet-requirement", "sympy is not installed", "UV_PYTHON=", "uv pip install sympy")
def requirement_absent_under_uv(w):
    write(w.prefix / "pyvenv.cfg", "uv = 0.9.0\nversion_info = 3.12.1\n")
    w.package("torch", "2.5.1+cu124", "sympy")


@fault("unmet-requirement", "nvidia-curand-cu12 is 10.4.0", "install nvidia-curand-cu12==10.3.5")
def nvidia_wheel_off_its_pin(w):
    w.package("torch", "2.5.1+cu124", "nvidia-curand-cu12==10.3.5; platform_system == 'Linux'")
    w.package("nvidia_curand_cu12", "10.4.0")


@fault("unmet-requirement", "pkg_resources", "install 'setuptools<82'")
def setuptools_too_new(w):
    write(w.torch / "utils/cpp_extension.py", "from pkg_resources import packaging\n")
    w.package("setuptools", "82.0.0")


@fault("leftover-folder", "site-packages/torchaudio", "rm -r", "install torchaudio")
def folder_left_by_an_uninstall(w):
    write(w.site / "torchaudio/lib/notes")


def record(w, name, file):
    w.package(name, "12.4.127")
    write(w.site / f"{name}-12.4.127.dist-info/RECORD", f"{file.relative_to(w.site)},,{file.stat().st_size}\ngone.h,,1")
    return file


@fault("incomplete-install", "libnvJitLink.so.12 is absent", "--force-reinstall", "nvidia-nvjitlink-cu12==12.4.127")
def recorded_library_absent(w):
    record(w, "nvidia_nvjitlink_cu12", w.nvidia / "libnvJitLink.so.12").unlink()


@fault("incomplete-install", "has 5000 of its", "nvidia-nvjitlink-cu12==12.4.127")
def library_shorter_than_its_record(w):
    os.truncate(record(w, "nvidia_nvjitlink_cu12", w.nvidia / "libnvJitLink.so.12"), 5000)


@fault("incomplete-install", "libtorch_cpu.so ends before its ELF segments", "torch==2.5.1+cu124")
def library_shorter_than_its_segments(w):
    os.truncate(w.torch / "lib/libtorch_cpu.so", 5000)


@fault("missing-library", "libcufft.so.11", "install nvidia-cufft-cu12==11.2.1.3")
def wheel_that_torch_pins_is_absent(w):
    w.package("torch", "2.5.1+cu124", "nvidia-cufft-cu12==11.2.1.3")
    w.torch_library("libtorch_cuda.so", [library(w.top / "libcufft.so.11")], gpu_code=[(2, 80)])


@fault("pybind11-abi", "cxxabi1011", "cxxabi1016", "incompatible function argument")
def pybind11_tags_differ(w):
    w.extension(needs=["libtorch_python.so"], text=[PYBIND11.replace("1016", "1011")])


@pytest.mark.parametrize(("breaks", "name", "words"), FAULTS)
def test_a_fault_is_named(w, breaks, name, words):
    breaks(w)
    (finding,) = w.doctor()
    assert finding["fault"] == name, finding
    assert finding["evidence"]
    said = "\n".join([finding["cause"], *finding["evidence"], finding["fix"]])
    assert [word for word in words if word not in said] == [], said


def test_a_healthy_environment_is_described_but_not_touched(w):
    def files():
        return {path: path.lstat().st_mtime_ns for path in w.top.rglob("*")}

    before = files()
    assert w.doctor() == []
    assert files() == before
    assert (w.report["driver"], w.report["gpus"]) == ("550.54.15", ["NVIDIA GeForce RTX 3090 (sm_86)"])
    versions = {entry["name"]: entry["version"] for entry in w.report["libraries"]}
    assert (versions["libcublas.so.12"], versions["libnccl.so.2"]) == ("12.4.5", "2.21.5+cuda12.4")


def test_a_torchvision_that_accepts_this_torch_is_believed(w):
    w.package("torchvision", "0.19.0", "torch>=2.4")
    assert w.doctor() == []


def test_no_driver_is_needed_without_a_gpu(w):
    library(w.nvidia / "libcudnn_heuristic.so.9", needs=[library(w.top / "libcuda.so.1")])
    shutil.rmtree(w.root / "proc")
    shutil.rmtree(w.root / "dev")
    (w.system / "libcuda.so.1").unlink()
    assert w.doctor() == []


def test_the_loaders_cache_is_read_and_other_processors_are_passed_over(w):
    write(w.root / "opt/lib/unrelated")
    moved = (w.nvidia / "libnvJitLink.so.12").rename(w.root / "opt/lib/libnvJitLink.so.12")
    (w.nvidia / moved.name).write_bytes(moved.read_bytes()[:18] + b"\x15\0" + moved.read_bytes()[20:])
    header = b"glibc-ld.so.cache1.1" + struct.pack("=I24x", 1) + struct.pack("=III12x", 0x303, 81, 72)
    write(w.root / "etc/ld.so.cache").write_bytes(header + b"/opt/lib/libnvJitLink.so.12\0")
    assert w.doctor() == []


def test_a_runpath_serves_only_its_own_file_and_an_rpath_its_descendants(w):
    middle = library(w.top / "deps/libmiddle.so", needs=[library(w.top / "deps/libleaf.so")])
    file = library(w.top / "libtop.so", needs=[middle], rpath="$ORIGIN/deps")
    assert [finding["cause"] for finding in w.doctor(file)] == ["libleaf.so is not found"]
    library(file, needs=[middle], flags=["-Wl,--disable-new-dtags,-rpath,$ORIGIN/deps"])
    assert w.doctor(file) == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not an ELF"),
        (lambda data: b"version https://git-lfs", "not an ELF"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:18] + b"\x15\0" + data[20:], "another processor"),
    ],
)
def test_a_file_that_is_no_library_is_explained(w, damage, cause):
    file = w.top / "broken.so"
    file.write_bytes(damage((w.torch / "lib/libc10.so").read_bytes()))
    (finding,) = w.doctor(file)
    assert cause in finding["cause"]


def test_tallow_is_examined_by_its_own_order_of_places(w):
    shutil.rmtree(w.torch)
    core = library(w.site / "tallow/libtallow.so", text=["options: DEBUG=0 USE_CUDA=1"])
    library(w.site / "tallow/_C.abi3.so", needs=[core], rpath="$ORIGIN")
    write(w.site / "tallow/__init__.py")
    library(w.nvidia / "libcudnn_graph.so.9", rpath="$ORIGIN")
    assert [finding["fix"].rpartition(" ")[2] for finding in w.doctor()] == [
        "'tallow[cu12]'",
    ] * 3
    w.shell["TALLOW_CUDA_PATH"] = w.nvidia.parent
    assert w.doctor() == []
    library(core, text=["options: DEBUG=0 USE_CUDA=0"])
    assert [finding["fault"] for finding in w.doctor()] == ["cpu-build"]


def test_an_extension_for_libtorch_is_named_where_tallow_is_to_run_it(w):
    file = w.extension(needs=["libtorch_python.so"], defines=["PyInit_ops"])
    write(w.site / "tallow/__init__.py")
    library(w.site / "tallow/_C.abi3.so")
    assert w.doctor(file) == []
    shutil.rmtree(w.torch)
    for arguments in ([file], []):
        (finding,) = [found for found in w.doctor(*arguments) if found["fault"] != "cpu-build"]
        assert (finding["fault"], "libtorch_python.so" in finding["evidence"][0]) == ("built-for-libtorch", True)


def test_a_path_that_is_no_python_is_refused(w, capsys):
    write(w.python, "#!/bin/sh\n")
    with pytest.raises(SystemExit, match="2"):
        w.doctor()
    assert "is not an interpreter" in capsys.readouterr().err


def test_with_no_argument_every_device_is_tried():
    import torch

    done = subprocess.run([sys.executable, "-m", "tallow", "doctor"], capture_output=True, text=True, check=False)
    for device in ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]:
        for check in ("matmul", "convolution", "gradient"):
            assert f"{check} on {device}: ok" in done.stdout, done.stdout + done.stderr


@pytest.mark.skipif("PEER" not in os.environ, reason="PEER does not name a Python with real PyTorch")
def test_real_pytorch_is_healthy_until_an_extension_has_the_wrong_abi(tmp_path):
    peer, file = os.environ["PEER"], tmp_path / "ops.so"
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ask = "import torch; print(torch.__path__[0], int(torch.compiled_with_cxx11_abi()))"
    folder, abi = subprocess.check_output([peer, "-c", ask], env=plain, text=True).split()
    source = '#include <c10/util/Exception.h>\nvoid check(int n) { TORCH_CHECK(n > 0, "got ", n); }\n'

    def faults(*files):
        command = [sys.executable, "-m", "tallow", "doctor", "--json", "--python", peer, *files]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        return [finding["fault"] for finding in report["findings"]]

    assert faults() == []
    for value, expected in ((int(abi), []), (1 - int(abi), ["cxx11-abi"])):
        flags = [f"-D_GLIBCXX_USE_CXX11_ABI={value}", f"-L{folder}/lib", "-lc10", "-o", file]
        flags += [f"-I{folder}/include", f"-I{folder}/../../../../include"]  # pip's, and conda's
        subprocess.run(
            ["c++", "-std=c++20", "-shared", "-fPIC", write(tmp_path / "ops.cpp", source), *flags], check=True
        )
        loads = subprocess.run([peer, "-c", f"import torch, ctypes; ctypes.CDLL('{file}')"], env=plain, check=False)
        assert (faults(file), loads.returncode) == (expected, len(expected))
