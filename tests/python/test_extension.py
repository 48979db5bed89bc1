"""An extension that is written for libtorch. `make extensions` builds it in every way, and with its CUDA part."""

import ctypes
import importlib.util
import math
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
SOURCES = Path(__file__).parents[1] / "cpp/extension"
IS_TALLOW = "tallow" in torch.__version__
IN_EVERY_WAY = os.environ.get("TALLOW_TEST_EXTENSIONS") == "all"
WAYS = [(1, 17), (0, 17), (1, 20), (0, 20)] if IN_EVERY_WAY else [(1, 17)]
slow = pytest.mark.skipif(not IN_EVERY_WAY, reason="`make extensions` runs it")


@pytest.fixture(scope="module")
def cpp_extension(tmp_path_factory):
    pytest.importorskip("pybind11")
    from torch.utils import cpp_extension

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path_factory.mktemp("extensions")))
        yield cpp_extension


@pytest.fixture(scope="module", params=WAYS if IS_TALLOW else [(1, 20)], ids="abi{0[0]}-c++{0[1]}".format)
def ext(request, cpp_extension):
    abi, standard = request.param
    has_toolkit = cpp_extension.CUDA_HOME and Path(cpp_extension.CUDA_HOME, "bin/nvcc").exists()
    with_cuda = has_toolkit and (torch.cuda.is_available() or (IN_EVERY_WAY and abi == (standard == 17)))
    flags = ["-O0", f"-std=c++{standard}", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", *["-DWITH_CUDA"] * bool(with_cuda)]
    sources = [str(SOURCES / name) for name in ["module.cpp", *["kernels.cu"] * bool(with_cuda)]]
    strict = ["-Wall", "-Wextra", "-Werror"] * IS_TALLOW
    module = cpp_extension.load(f"sample{abi}{standard}", sources, flags + strict, flags)
    assert module.cxx11_abi == abi
    return module


@pytest.fixture
def ops(ext):
    return getattr(torch.ops, f"sample{ext.cxx11_abi}{ext.__name__[7:9]}")


@pytest.fixture
def kernels(ext, why_no_gpu):
    if why_no_gpu or not hasattr(ext, "slow"):
        pytest.skip(f"no GPU: {why_no_gpu}" if why_no_gpu else "there is no nvcc")
    return ext


def test_each_spelling_in_cpp_gives_what_pythons_does(ext, device):
    x = torch.tensor(np.random.default_rng(0).normal(size=(3, 4)), dtype=torch.float32, device=device)
    results = ext.spellings(x)
    assert len(results) == 32
    for python, result in results.items():
        torch.testing.assert_close(result, eval(python, {"torch": torch, "F": F, "x": x}), msg=python)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "int64", "uint8"])
def test_a_kernel_is_dispatched_by_dtype_and_follows_strides(ext, dtype):
    x = (torch.arange(60) % 7).to(getattr(torch, dtype)).view(6, 10)[1:, ::2].t()
    y = ext.parabola(x, 3)
    assert y.dtype == x.dtype and y.tolist() == [[3 * value * value + 1 for value in row] for row in x.tolist()]


def test_the_short_floats_round_as_tensors_do(ext):
    every_half = torch.from_numpy(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32))
    x = torch.cat([every_half, (every_half[1:] + every_half[:-1]) / 2, torch.tensor([65519.9, 65520, 3.4e38, 2e-8])])
    with np.errstate(all="ignore"):
        expected = torch.from_numpy(x.numpy().astype(np.float16).astype(np.float32)), x.bfloat16().float()
    torch.testing.assert_close(ext.rounded(x), expected, rtol=0, atol=0, equal_nan=True)
    infos = torch.finfo(torch.float16), torch.finfo(torch.bfloat16)
    assert ext.limits() == tuple([info.max, info.min, info.eps, info.tiny] for info in infos)


def test_values_cross_in_both_directions(ext, device):
    filled = ext.filled((2, 1), 2**60 + 1, torch.int64, torch.device(device))
    assert (filled.tolist(), filled.device.type) == ([[2**60 + 1]] * 2, device)
    weight = torch.nn.Parameter(filled.float())
    assert ext.same(weight) is weight and ext.nothing() is None
    assert torch.equal(
        ext.draw(torch.Generator().manual_seed(1)), torch.rand(3, generator=torch.Generator().manual_seed(1))
    )


def test_an_exception_crosses_as_its_class(ext):
    with pytest.raises(NotImplementedError if IS_TALLOW else RuntimeError, match="not today"):
        ext.refuse()
    with pytest.raises(RuntimeError, match=r"expected a matrix, got shape \[3\]"):
        ext.parabola(torch.ones(3), 1)
    with pytest.raises(RuntimeError, match="\"parabola\" not implemented for 'Bool'"):
        ext.parabola(torch.ones(1, 1, dtype=torch.bool), 1)
    with pytest.raises(RuntimeError, match="expected scalar type Float but found Long"):
        ext.element([torch.ones(1, dtype=torch.int64)], 0)
    with pytest.raises(ValueError, match="row 7 has a NaN"):
        ext.parabola(torch.tensor([[0.0]] * 7 + [[math.nan]]), 1)
    with pytest.raises(IndexError, match="Dimension out of range"):
        ext.size(torch.ones(2), 1)
    with pytest.raises(IndexError, match="negative scale"):
        ext.square(torch.ones(1, requires_grad=True), -1, None)[0].backward()
    with pytest.raises(TypeError, match="incompatible function arguments"):
        ext.parabola([[1.0]], 1)
    with pytest.warns(UserWarning, match="only 3 left"):
        ext.warn()


def test_a_pointer_sees_finished_values_in_the_reported_order(ext):
    images = F.conv2d(torch.arange(256.0).view(1, 16, 4, 4), torch.eye(16).view(16, 16, 1, 1)) + 1
    assert ext.element([images], 17) == 18
    x = torch.ones(3) + 1
    earlier = x * 10
    assert (ext.interleave(x).tolist(), x.tolist(), earlier.tolist()) == ([5, 4, 4], [5, -1, 4], [20, 20, 20])
    ext.keep(x)
    x.add_(1)
    assert ext.kept(earlier) == 6


@pytest.mark.tallow_only
def test_a_weight_that_was_read_regains_fusion_and_counts_as_written(ext):
    def launches(weight):
        before = torch._C._launch_count("cpu")
        weight.mul_(2).add_(1).mul_(3).sum().item()
        return torch._C._launch_count("cpu") - before

    weight = torch.from_numpy(np.ones(100, np.float32)).clone()
    launches(weight)
    fused, writes = launches(weight), weight._storage_writes()
    ext.element([weight], 0)
    assert weight._storage_writes() > writes
    ext.interleave(weight)
    assert launches(weight) == fused < 4


def test_a_function_has_its_own_gradients(ext, device):
    x, bias = (torch.linspace(-1, n, 4, dtype=torch.float64, device=device, requires_grad=True) for n in (2, 3))
    y, sign = ext.square(x, 1.5, None)
    assert "Square" in y.grad_fn.name() and not sign.requires_grad
    assert torch.autograd.gradcheck(lambda x, bias: ext.square(x, 1.5, bias)[0], (x, bias))
    assert torch.autograd.gradgradcheck(lambda x: ext.square(x, 1.5, None)[0], (x,))
    with torch.no_grad():
        x.add_(1)
    with pytest.raises(RuntimeError, match="in-?place"):
        y.sum().backward()


def test_registered_ops_follow_their_schemas(ops):
    x = torch.tensor([[1.0, 2.0]])
    assert (
        ops.parabola(x).tolist()
        == ops.parabola.default(x, 2).tolist()
        == ops.parabola(factor=2, x=x).tolist()
        == [[3, 9]]
    )
    pooled, count = ops.pool([x, x * 3], [0, 1], shift=1, dtype=torch.float64, how="mean")
    assert (pooled.tolist(), pooled.dtype, count) == ([3, 5], torch.float64, 2)
    assert ops.longer("é", (4, 5)) == "é2"
    assert ops.fill(x, 7) is None and x.tolist() == [[7, 2]]
    with pytest.raises(ValueError, match="cannot pool by max"):
        ops.pool([x], [0], how="max")
    for wrong in (x, "2"), (1, 2), (x, 2, 3):
        with pytest.raises(RuntimeError):
            ops.parabola(*wrong)
    with pytest.raises(NotImplementedError):
        ops.parabola(x.to("meta"), 2)


def test_registered_ops_have_gradients(ext, ops):
    x = torch.ones(2, requires_grad=True)
    for y in ops.triple(x), ext.call_triple(x):
        assert y.tolist() == [3, 3] and torch.autograd.grad(y.sum(), x)[0].tolist() == [5, 5]
    assert torch.autograd.grad(ops.pool([x, x], [0, 1])[0], x)[0].tolist() == [2, 2]


@pytest.mark.tallow_only
def test_a_trace_warns_of_a_function_that_is_no_registered_op(ext, ops, recwarn):
    x = torch.ones(1, 2)
    traced = torch.jit.trace(lambda x: ops.parabola(x, 3) + ext.parabola(torch.ones(1, 1), 0), x)
    assert traced(x * 2).tolist() == [[14, 14]] and not recwarn
    with pytest.warns(torch.jit.TracerWarning, match=r"test_extension.py:\d+, which is no registered op"):
        torch.jit.trace(lambda x: ext.parabola(x + 1, 3), x, check_trace=False)


def test_threads_can_share_a_tensor_and_an_op(ops):
    x, results = torch.arange(64.0).view(8, 8) + 0, []
    work = lambda: results.extend(ops.parabola(x, 1).sum().item() for _ in range(200))  # noqa: E731
    threads = [threading.Thread(target=work) for _ in range(3)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert results == [sum(i * i + 1 for i in range(64))] * 600


# PyTorch leaves the null stream unordered with any other. That case comes first, before the extension asks for one.
@pytest.mark.parametrize(
    ("on_side_stream", "knows_it"),
    [pytest.param(True, False, marks=pytest.mark.tallow_only), (False, False), (False, True), (True, True)],
)
def test_a_slow_cuda_kernel_does_not_race(kernels, on_side_stream, knows_it):
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else torch.cuda.current_stream()):
        for _ in range(2):  # the second time, nothing has to be compiled
            busy, x = torch.eye(2048, device="cuda"), torch.zeros(200, device="cuda")
            for _ in range(100):
                busy = busy @ busy
                x += busy[0, 0]
            y = kernels.slow(x, knows_it)
            x.fill_(-1)
            assert (y * 2).tolist() == [402] * 200


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "int64", "int16", "uint8"])
def test_cuda_atomics_add_every_type(kernels, dtype):
    x = (torch.arange(7 * 40, device="cuda") % 3).to(getattr(torch, dtype)).view(7, 40).t()
    assert kernels.column_sums(x).tolist() == (x.long().clamp(max=1) * 2 + 1).sum(0).tolist()
    assert kernels.processors() == torch.cuda.get_device_properties(0).multi_processor_count


def check_syntax(cpp_extension, text, *flags):
    includes = [f"-I{path}" for path in cpp_extension.include_paths()]
    command = ["c++", "-std=c++17", "-fsyntax-only", *includes, *flags, "-xc++", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False).stderr


@slow
@pytest.mark.tallow_only
def test_load_inline_binds_functions_from_both_kinds_of_source(cpp_extension):
    text = "torch::Tensor twice(torch::Tensor x); tallow::Tensor half(const tallow::Tensor &x) { return x / 2; }"
    twice = "#include <torch/extension.h>\ntorch::Tensor twice(torch::Tensor x) { return x * 2; }"
    sources = (text, twice) if shutil.which("nvcc") else ([text, twice], None)
    docs = {"twice": 'Says ")doc" and \\n.', "half": ""}
    module = cpp_extension.load_inline("both", *sources, functions=docs, extra_cflags=["-O0"])
    assert module.half(module.twice(torch.ones(2))).tolist() == [1, 1] and docs["twice"] in module.twice.__doc__


@slow
@pytest.mark.tallow_only
def test_every_generated_op_compiles(cpp_extension):
    assert check_syntax(cpp_extension, "#include <torch/torch.h>", "-DTALLOW_COMPILE_EVERY_OP") == ""


@slow
@pytest.mark.tallow_only
def test_what_is_left_out_is_named_by_the_first_error(cpp_extension):
    uses = {
        "torch::nn": "auto layer = torch::nn::Linear(2, 3);",
        "torch::optim": "torch::optim::SGD *optimizer;",
        "TorchScript": 'auto model = torch::jit::load("model.pt");',
    }
    said = check_syntax(cpp_extension, "\n".join(["#include <torch/script.h>", *uses.values()]))
    assert "Tallow does not have torch::nn" in next(line for line in said.splitlines() if "error" in line)
    assert all(f"Tallow does not have {part}" in said for part in uses)
    with pytest.raises(RuntimeError, match=r"^Error building extension 'net': Tallow does not have torch::nn in C.*$"):
        cpp_extension.load_inline("net", "#include <torch/torch.h>\n" + uses["torch::nn"], no_implicit_headers=True)


@slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="there is no CMake")
@pytest.mark.tallow_only
def test_cmake_finds_torch_for_a_program(tmp_path):
    prefix = f"-DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}"
    subprocess.run(["cmake", "-S", SOURCES.parents[2] / "examples/libtorch", "-B", tmp_path, prefix], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert subprocess.check_output([tmp_path / "slope"], text=True) == " 2 4\n 6 8\n[ CPUFloatType{2,2} ]\n"


@pytest.mark.tallow_only
def test_setuptools_builds_what_has_changed(cpp_extension, tmp_path):
    if not importlib.util.find_spec("setuptools"):  # an old one cannot be imported once pip has been looked for
        pytest.skip("there is no setuptools")
    (tmp_path / "setup.py").write_text(
        "from setuptools import setup\nfrom torch.utils.cpp_extension import BuildExtension, CppExtension\n"
        "made = CppExtension('two', ['two.cpp', 'two.c'], libraries=['c10'], define_macros=[('ONE', '1')],"
        " extra_compile_args={'cxx': ['-std=c++14'], 'nvcc': ['--no-such-flag']})\n"
        "setup(ext_modules=[made], cmdclass={'build_ext': BuildExtension.with_options(no_python_abi_suffix=True)})"
    )
    (tmp_path / "two.cpp").write_text('extern "C" long standard() { return __cplusplus / 100 * ONE; }')
    for value in 2, 3:
        (tmp_path / "two.c").write_text(f"int number(void) {{ return {value}; }}")
        command = [sys.executable, "setup.py", "build_ext", "-b", str(value)]
        said = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
        library = ctypes.CDLL(tmp_path / f"{value}/two.so")
        assert (library.standard(), library.number(), "two.cpp" in said) == (2017, value, value == 2)


@pytest.mark.tallow_only
def test_the_list_of_architectures_becomes_flags(cpp_extension, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.6 9.0a;Ada")
    codes = [flag.removeprefix("-gencode=arch=compute_") for flag in cpp_extension._get_cuda_arch_flags()]
    assert codes == ["86,code=sm_86", "90a,code=sm_90a", "89,code=sm_89", "89,code=compute_89"]
    assert cpp_extension._get_cuda_arch_flags(["-arch=sm_80"]) == []
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "2.0")
    with pytest.warns(UserWarning, match="cannot compile for 2.0"):
        assert "sm_20" not in cpp_extension._get_cuda_arch_flags()[0]
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "sm86")
    with pytest.raises(ValueError, match="'sm86'"):
        cpp_extension._get_cuda_arch_flags()


@pytest.mark.tallow_only
def test_a_module_that_was_built_against_libtorch_is_refused(tmp_path, monkeypatch):
    link = ["cc", "-shared", "-xc", os.devnull, "-Wl,--no-as-needed", f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}", "-o"]
    subprocess.run([*link, tmp_path / "libtorch_python.so"], check=True)
    subprocess.run([*link, tmp_path / "theirs.so", "-ltorch_python"], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match="theirs.so was built against PyTorch's own libraries; build it again"):
        __import__("theirs")


@pytest.mark.parametrize("fault", ["test_schema", "test_autograd_registration", "test_faketensor"])
@pytest.mark.tallow_only
def test_opcheck_finds_where_an_op_and_its_registration_disagree(fault):
    with torch.library._scoped_library("checked", "DEF") as library:
        library.define("twice(Tensor x) -> Tensor")
        library.impl("twice", lambda x: x.mul_(2).clone() if fault == "test_schema" else x * 2, "CPU")
        library.impl("twice", lambda x: x[1:] if fault == "test_faketensor" else x * 2, "Meta")
        x = torch.ones(2, requires_grad=fault == "test_autograd_registration")
        outcomes = torch.library.opcheck(torch.ops.checked.twice, (x,), raise_exception=False)
        assert [name for name, outcome in outcomes.items() if outcome != "SUCCESS"] == [fault]
        with pytest.raises(Exception, match=f"checked::twice failed {fault}"):
            torch.library.opcheck(torch.ops.checked.twice.default, (x,))
