"""Sharing a GPU with other libraries and threads. The other library here is the driver itself, called by ctypes."""

import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch


@pytest.fixture
def driver(why_no_gpu):
    if why_no_gpu:
        pytest.skip(f"no GPU: {why_no_gpu}")
    return ctypes.CDLL("libcuda.so.1")


@pytest.fixture
def foreign_stream(driver):
    stream, non_blocking = ctypes.c_void_p(), 1
    torch.zeros(1, device="cuda").item()
    assert driver.cuStreamCreate(ctypes.byref(stream), non_blocking) == 0
    yield stream.value
    assert driver.cuStreamSynchronize(stream) == driver.cuStreamDestroy_v2(stream) == 0


def keep_busy():
    """Gives the current stream tens of milliseconds of work, in enough launches to start the second thread."""
    x = torch.zeros(4096, 4096, device="cuda")
    for _ in range(30):
        x = x @ x


def words_at(driver, address, count, stream=None):
    """What a stream, by default the null stream, finds at an address."""
    words, stream = (ctypes.c_int32 * count)(), ctypes.c_void_p(stream)
    assert driver.cuMemcpyDtoHAsync_v2(words, ctypes.c_uint64(address), ctypes.c_size_t(4 * count), stream) == 0
    assert driver.cuStreamSynchronize(stream) == 0
    return list(words)


def counting():
    return torch.arange(4, dtype=torch.int32, device="cuda")


def test_the_null_stream_and_the_default_stream_are_one(driver):
    x = counting()
    address = x.data_ptr()
    for turn in (1, 2):  # the first compiles, which would hide a race
        keep_busy()
        x += 10
        assert words_at(driver, address, 4) == [10 * turn + i for i in range(4)]
    keep_busy()
    doubled = x * 2
    assert driver.cuMemsetD32Async(ctypes.c_uint64(address), 7, ctypes.c_size_t(4), None) == 0
    assert (doubled.tolist(), x.tolist()) == ([40, 42, 44, 46], [7] * 4)
    assert torch.cuda.current_stream().cuda_stream == 0


def test_work_goes_to_an_external_stream(driver, foreign_stream):
    with torch.cuda.stream(torch.cuda.ExternalStream(foreign_stream)):
        assert torch.cuda.current_stream().cuda_stream == foreign_stream
        x = counting()
        address = x.data_ptr()
        for turn in (1, 2):
            keep_busy()
            x *= 3
            assert words_at(driver, address, 4, foreign_stream) == [3**turn * i for i in range(4)]


def test_a_taker_by_dlpack_has_its_stream_wait_for_the_values(driver, foreign_stream):
    x = counting()
    address = x.data_ptr()
    for turn in (1, 2):
        keep_busy()
        x += 1
        x.__dlpack__(stream=foreign_stream)
        assert words_at(driver, address, 4, foreign_stream) == [turn + i for i in range(4)]


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float16, torch.float32])
def test_the_array_interface_shares_strided_memory(driver, dtype):
    x = torch.zeros(3, 4, dtype=dtype, device="cuda")
    interface = x[1:, ::2].__cuda_array_interface__
    assert (interface["shape"], interface["strides"]) == ((2, 2), (4 * dtype.itemsize, 2 * dtype.itemsize))
    assert interface["typestr"] == x.cpu().numpy().dtype.str
    torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda").fill_(1)
    assert x.tolist() == [[0, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0]]


@pytest.mark.tallow_only
def test_the_array_interface_waits_for_the_stream_that_it_names(driver, foreign_stream):
    x = counting()
    lent = SimpleNamespace(
        __cuda_array_interface__=x.__cuda_array_interface__ | {"version": 3, "stream": foreign_stream}
    )
    for turn in (1, 2):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.ExternalStream(foreign_stream)):
            keep_busy()
            x += 1
        assert torch.as_tensor(lent).tolist() == [turn + i for i in range(4)]


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("change", "message"),
    [({"strides": (-4,)}, "negative"), ({"typestr": ">i4"}, ">i4"), ({"mask": 1}, "mask"), ({"data": (64, 0)}, "0x40")],
)
def test_an_array_that_no_tensor_can_view_is_refused(driver, change, message):
    x = counting()
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        torch.as_tensor(SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__ | change))


def test_a_tensor_on_the_host_has_no_gpu_interface():
    assert not hasattr(torch.ones(2), "__cuda_array_interface__")


def output_of(program, **variables):
    command = [sys.executable, "-c", f"import os, threading, tallow as torch\n{program}"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    return done.stdout.strip() or done.stderr


@pytest.mark.tallow_only
def test_counting_the_gpus_leaves_them_to_a_forked_child(driver):
    program = """
torch.cuda.device_count()
if os.fork() == 0:
    print(torch.ones(3, device="cuda").sum().item(), flush=True)
    os._exit(0)
os.wait()"""
    assert output_of(program) == "3.0"


@pytest.mark.tallow_only
def test_a_new_thread_can_start_with_a_kernel_that_is_compiled_already(driver):
    program = """
small, large, out = torch.ones(4096).cuda(), torch.ones(1 << 22).cuda(), torch.zeros(()).cuda()
out.data_ptr()
torch.sum(small, 0, out=out).item()
threading.Thread(target=lambda: print(torch.sum(large, 0, out=out).item())).start()"""
    assert output_of(program) == "4194304.0"


@pytest.mark.tallow_only
def test_kernels_can_be_built_for_an_earlier_gpu(driver, tmp_path):
    program = "print(torch.ones(3, device='cuda').bfloat16().sum().item())"
    assert output_of(program, TALLOW_CUDA_ARCH="compute_75", TALLOW_CACHE_DIR=str(tmp_path)) == "3.0"
    assert any(b".target sm_75" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert 'TALLOW_CUDA_ARCH is "ampere"' in output_of(program, TALLOW_CUDA_ARCH="ampere")
