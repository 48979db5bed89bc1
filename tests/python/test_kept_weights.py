"""The CPU keeps weights packed between calls. However one is written, the next call sees what it holds."""

import ctypes
import gc
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from test_fast_paths import paths_taken

pytestmark = pytest.mark.tallow_only

KEPT = "cpu: kept weights"
LAYERS = {
    "linear": (F.linear, (20, 96), (80, 96), torch.float32),
    "matmul": (torch.matmul, (20, 96), (96, 80), torch.float64),
    "bfloat16": (F.linear, (130, 128), (80, 128), torch.bfloat16),
    "transposed": (F.conv_transpose2d, (1, 80, 14, 14), (80, 32, 3, 3), torch.float32),
    "convolution": (F.conv2d, (1, 32, 6, 6), (48, 32, 2, 2), torch.float32),
    "winograd": (F.conv2d, (1, 80, 14, 14), (80, 80, 3, 3), torch.float32),
}


def prepared(name):
    """A layer as a function of its weight, and a weight that has been kept."""
    function, input_shape, weight_shape, dtype = LAYERS[name]
    torch.manual_seed(0)
    x, weight = torch.randn(input_shape, dtype=dtype), torch.randn(weight_shape, dtype=dtype)

    def layer(weight):
        return function(x, weight).detach().double().numpy()

    first = layer(weight)
    with paths_taken() as taken:
        later = [layer(weight) for _ in range(2)]
    assert KEPT in taken
    np.testing.assert_array_equal(later, [first, first])
    return layer, weight


def step_of(optimizer):
    def step(weight):
        parameter = torch.nn.Parameter(weight)
        parameter.grad = torch.ones_like(weight)
        optimizer([parameter], lr=0.5).step()

    return step


def load_state_dict(weight):
    module = torch.nn.Module()
    module.weight = torch.nn.Parameter(weight)
    module.load_state_dict({"weight": weight + 1})


def free_and_refill(weight):
    values, size = weight + 1, weight.untyped_storage().nbytes()
    weight.untyped_storage().resize_(0)
    weight.untyped_storage().resize_(size)
    weight.copy_(values)


def as_bytes(weight):
    return weight.view(-1).view(torch.uint8)


def indices():
    return torch.tensor([1, 5])


WRITES = {
    "in place": lambda w: w.mul_(2),
    "data": lambda w: w.data.add_(1),
    "new data": lambda w: setattr(w, "data", w + 1),
    "out": lambda w: torch.neg(w, out=w),
    "view": lambda w: w.transpose(0, 1)[-1, -1:].fill_(9),
    "indices": lambda w: w.index_put_((indices(),), torch.tensor(3, dtype=w.dtype)),
    "index_add": lambda w: w.index_add_(0, indices(), w[:2].clone()),
    "random": lambda w: w.normal_(),
    "another dtype": lambda w: as_bytes(w)[:64].zero_(),
    "list": lambda w: torch._foreach_mul_([w], 3),
    "vmap": lambda w: torch.vmap(lambda row: row.add_(1))(w),
    "SGD": step_of(torch.optim.SGD),
    "AdamW": step_of(torch.optim.AdamW),
    "load_state_dict": load_state_dict,
    "set": lambda w: w.set_(w + 1),
    "resize": lambda w: (lambda shape: w.resize_(2 * w.numel()).fill_(0.5).resize_(shape))(w.shape),
    "storage": lambda w: w.untyped_storage().copy_((w + 1).untyped_storage()),
    "storage resize": free_and_refill,
    "NumPy": lambda w: as_bytes(w).numpy()[:64].fill(0),
    "address": lambda w: ctypes.memset(w.data_ptr(), 0, 64),
}


def check_write(layer, weight, write):
    before = layer(weight)
    write(weight)
    expected = layer(weight.clone())  # a first use, for which nothing is kept
    assert not np.array_equal(expected, before)
    np.testing.assert_array_equal([layer(weight) for _ in range(3)], [expected] * 3)


@pytest.mark.parametrize("how", WRITES)
def test_a_write_is_seen(how):
    for name in LAYERS if how in ("data", "view") else ("linear", "winograd"):
        check_write(*prepared(name), WRITES[how])


def through_dlpack(weight):
    return torch.from_dlpack(weight.__dlpack__())


OUTSIDERS = {
    "NumPy": lambda w: torch.from_numpy(w.numpy()),
    "DLPack": through_dlpack,
    "address": lambda w: torch.frombuffer((ctypes.c_char * w.nbytes).from_address(w.data_ptr()), dtype=w.dtype),
}


@pytest.mark.parametrize("how", OUTSIDERS)
@pytest.mark.parametrize("name", ["linear", "winograd"])
def test_nothing_is_kept_of_what_outsiders_can_write(name, how):
    layer, weight = prepared(name)
    outside = OUTSIDERS[how](weight)
    for _ in range(2):
        check_write(layer, weight, lambda _, outside=outside: outside.add_(1).sum().item())
    outside.add_(1).sum().item()
    del outside
    np.testing.assert_array_equal(layer(weight), layer(weight.clone()))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_write_by_another_process_is_seen():
    def write(weight):
        if (child := os.fork()) == 0:
            weight.add_(1).sum().item()
            os._exit(0)
        os.waitpid(child, 0)

    layer, weight = prepared("linear")
    for _ in range(2):
        check_write(layer, weight.share_memory_(), write)


def test_a_write_by_a_collective_is_seen(tmp_path):
    dist.init_process_group("gloo", init_method=f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        check_write(*prepared("linear"), lambda w: dist.all_gather_into_tensor(w, w + 1))
    finally:
        dist.destroy_process_group()


def test_products_that_wait_see_the_weight_as_it_was_at_their_call():
    _, weight = prepared("linear")
    x, results, expected = torch.eye(96), [], weight.tolist()
    for _ in range(3):
        results += [F.linear(x, weight) for _ in range(3)]
        weight.mul_(2)
    for i, result in enumerate(results):
        np.testing.assert_array_equal(result.T.numpy(), np.array(expected) * 2 ** (i // 3))


def test_views_of_one_storage_are_kept_apart():
    whole, x = torch.randn(192, 96), torch.eye(96)
    views = [whole[:96], whole[96:], whole[:96].T, whole[::2], whole[:80], whole.view(96, 192)[:, :96]]
    for view in views * 3:
        assert torch.equal(F.linear(x, view).T, view)


def test_a_new_weight_in_the_place_of_a_freed_one_is_not_taken_for_it():
    x = torch.eye(96)
    for value in range(4):
        weight = torch.full((80, 96), float(value))
        assert [F.linear(x, weight).max().item() for _ in range(3)] == [value] * 3
        del weight


def allocated():
    from tallow import _C

    gc.collect(0)
    return _C._memory_stats(torch.device("cpu"))["allocated"]


def test_the_memory_goes_with_the_storage_or_the_cache():
    x, weight = torch.ones(20, 512), torch.ones(512, 512)

    def growth_with_use():
        before = allocated()
        assert F.linear(x, weight).max().item() == 512
        return round((allocated() - before) / weight.nbytes)

    assert (x.sum() + weight.sum()).item() > 0
    torch.cuda.empty_cache()
    assert [growth_with_use() for _ in range(3)] == [0, 1, 0]
    torch.cuda.empty_cache()
    assert [growth_with_use() for _ in range(3)] == [0, 1, 0]
    before = allocated()
    weight = None
    assert before - allocated() >= 2 << 20


CAPPED = """
import tallow
x, weights = tallow.ones(20, 512), [tallow.ones(512, 512) for _ in range(5)]
for _ in range(3):
    assert [(x @ weight).max().item() for weight in weights] == [512] * 5
print(tallow._C._memory_stats(x.device)["allocated"] >> 20)
"""


def test_no_more_is_kept_than_the_cap():
    environment = {**os.environ, "TALLOW_KEPT_WEIGHTS_MIB": "2"}
    assert int(subprocess.check_output([sys.executable, "-c", CAPPED], env=environment)) == 5 + 2
