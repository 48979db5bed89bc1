"""The library as C and C++ see it: its symbols, the wrapper, and extensions."""

import ctypes
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.tallow_only
ROOT = Path(__file__).parents[2]
needs_cxx = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


def config(*options):
    return subprocess.check_output([sys.executable, "-m", "tallow", "config", *options], text=True).split()


@pytest.fixture(scope="module")
def cpp_extension(tmp_path_factory):
    pytest.importorskip("pybind11")
    from torch.utils import cpp_extension

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path_factory.mktemp("with space")))
        yield cpp_extension


@pytest.fixture(scope="module")
def swish(cpp_extension):
    """The example under each ABI, one from its file and one from its text."""
    source = ROOT / "examples/extension/swish.cpp"
    flags = "-O0 -Wall -Wextra -Werror -D_GLIBCXX_USE_CXX11_ABI="
    with ThreadPoolExecutor() as pool:
        old = pool.submit(cpp_extension.load, "swish0", [source], extra_cflags=[flags + "0"])
        new = pool.submit(
            cpp_extension.load_inline,
            "swish1",
            source.read_text(),
            no_implicit_headers=True,
            extra_cflags=[flags + "1"],
        )
    return old.result(), new.result()


def test_the_library_exports_just_what_its_headers_declare_and_needs_only_libc():
    folder = Path(torch._C.__file__).parent
    listed = subprocess.check_output(["nm", "-D", "--defined-only", folder / "libtallow.so"], text=True)
    declared = "".join(header.read_text() for header in (folder / "include/tallow").glob("*.h"))
    assert set(listed.split()[2::3]) == set(re.findall(r"^TL_API [^;(]*?\b(tl_\w+)[(;]", declared, re.MULTILINE))
    dynamic = subprocess.check_output(["readelf", "-d", folder / "libtallow.so"], text=True)
    assert set(re.findall(r"NEEDED.*\[lib(.*?)\.so", dynamic)) <= {"c", "m", "dl", "pthread", "rt"}


@needs_cxx
def test_the_wrapper_works_with_the_flags_of_tallow_config(tmp_path):
    command = ["c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", ROOT / "tests/cpp/wrapper.cpp", "-o", tmp_path / "a"]
    subprocess.run([*command, *config("--cflags", "--libs")], check=True)
    subprocess.run([tmp_path / "a"], check=True)


@needs_cxx
@pytest.mark.parametrize("abi", [0, 1])
def test_a_custom_op_has_its_gradients_under_either_abi(swish, abi, device):
    assert swish[abi].cxx11_abi == abi
    x = torch.linspace(-2, 2, 6, dtype=torch.float64, device=device).view(2, 3).t().requires_grad_()
    results = []
    for y in swish[abi].swish(x, beta=1.5), x * torch.sigmoid(1.5 * x):
        (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        results.append(torch.stack([y, first, *torch.autograd.grad(first.sum(), x)]))
    assert torch.allclose(*results)
    with pytest.raises(IndexError, match="select"):
        swish[abi].row(x, 3)
    with pytest.raises(TypeError, match="tallow.Tensor"):
        swish[abi].swish([1.0])


@needs_cxx
def test_load_builds_again_only_when_a_header_changes(cpp_extension, tmp_path):
    (tmp_path / "answer.c").write_text('#include "my answer.h"\nint answer(void) { return ANSWER; }\n')
    stamps = []
    for value in (1, 1, 2):
        (tmp_path / "my answer.h").write_text(f"#define ANSWER {value}\n")
        path = cpp_extension.load("answer", tmp_path / "answer.c", is_python_module=False)
        assert ctypes.CDLL(path).answer() == value
        stamps.append(Path(path).stat().st_mtime_ns)
    assert stamps[0] == stamps[1] != stamps[2]
