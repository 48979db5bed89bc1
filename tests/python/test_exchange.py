"""Sharing memory with NumPy, buffers and DLPack."""

import array
import gc

import numpy as np
import pytest
import torch
from torch.utils import dlpack


@pytest.mark.parametrize("name", ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("there", "back"), [(torch.from_numpy, torch.Tensor.numpy), (torch.from_dlpack, np.from_dlpack)], ids=["", "dlpack"]
)
def test_a_round_trip_shares_strided_memory(name, there, back):
    source = np.zeros((4, 6), name)[1:, ::2].T
    x = there(source)
    assert (x.dtype, x.stride()) == (getattr(torch, name), (2, 6))
    before = x | x if name == "bool" else x + 0
    source[0, 1] = 1
    x[2].fill_(1)
    assert source.tolist() == x.tolist() == [[0, 1, 0], [0, 0, 0], [1, 1, 1]] and not before.any()
    assert np.shares_memory(back(x), source) and back(x).dtype == name


def test_shared_memory_outlives_its_first_owner():
    exported, imported = (torch.arange(1000.0) * 2).numpy(), torch.from_numpy(np.arange(1000.0) * 2)
    gc.collect()
    torch.zeros(1000).add_(1).tolist(), np.ones(1000)
    assert exported.sum() == imported.sum().item() == 999000


def test_numpy_sees_a_convolutions_result_in_the_reported_order():
    y = torch.nn.functional.conv2d(torch.arange(32.0).view(1, 8, 2, 2), torch.eye(8).view(8, 8, 1, 1))
    assert y.numpy().ravel("K").tolist() == list(range(32))


@pytest.mark.filterwarnings("ignore")
def test_numpy_and_tensors_mix_in_arithmetic():
    x, ones = torch.tensor([1.0, 4.0]), np.ones(2, "f4")
    for result, expected in [
        (x + ones, [2, 5]),
        (np.float32(2) * x, [2, 8]),
        (np.sqrt(x), [1, 2]),
        (x[np.int64(1)], 4),
    ]:
        assert isinstance(result, torch.Tensor) and result.tolist() == expected
    assert np.array([x, x], "i4").tolist() == [[1, 4]] * 2 and np.arange(5)[torch.tensor([1, 3])].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("refused", "kind"),
    [
        (lambda: torch.ones(1, requires_grad=True).numpy(), RuntimeError),
        (lambda: torch.ones(1).bfloat16().numpy(), TypeError),
        (lambda: torch.ones(1, device="meta").numpy(), TypeError),
        (lambda: torch.from_numpy(np.ones(3)[::-1]), ValueError),
        (lambda: torch.from_numpy(np.ones(3, ">f4")), ValueError),
        (lambda: torch.from_numpy(np.array(["a"])), TypeError),
        (lambda: torch.from_numpy(np.float32(1)), TypeError),
        (lambda: np.from_dlpack(torch.ones(1, requires_grad=True)), BufferError),
        (lambda: torch.asarray(np.ones(1), dtype=torch.int32, copy=False), ValueError),
        (lambda: torch.asarray([1], copy=False), ValueError),
        (lambda: torch.frombuffer(bytearray(6), dtype=torch.int32), ValueError),
    ],
)
def test_what_cannot_be_shared_is_refused(refused, kind):
    with pytest.raises(kind):
        refused()


def test_a_capsule_is_taken_once(device):
    x = torch.arange(6, device=device).view(2, 3)[:, 1:]
    capsule = dlpack.to_dlpack(x)
    dlpack.from_dlpack(capsule).neg_()
    torch.from_dlpack(x).mul_(2)
    assert x.tolist() == [[-2, -4], [-8, -10]]
    with pytest.raises(RuntimeError):
        dlpack.from_dlpack(capsule)


def test_which_conversions_copy():
    source = np.zeros(2, "f4")
    sharing = [torch.as_tensor(source), torch.asarray(source), torch.frombuffer(source, dtype=torch.float32)]
    copies = [torch.tensor(source), torch.asarray(source, copy=True), torch.as_tensor(source, dtype=torch.float64)]
    source += 1
    assert [x.sum().item() for x in sharing + copies] == [2, 2, 2, 0, 0, 0]


def test_asarray_reads_buffers_as_bytes_and_keeps_history():
    assert torch.asarray(bytearray([1, 0, 0, 1]), dtype=torch.int16).tolist() == [1, 256]
    assert torch.asarray(array.array("h", [1, 256]), dtype=torch.uint8).tolist() == [1, 0, 0, 1]
    assert torch.asarray([1, 2], dtype=torch.float64, requires_grad=True).requires_grad
    x = torch.ones(2, requires_grad=True)
    torch.asarray(x, copy=True, requires_grad=True).sum().backward()
    assert x.grad.tolist() == [1, 1]


class OldLender:
    """An array from before DLPack 1."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="needs DLPack 1 in NumPy")
def test_both_versions_of_dlpack_go_both_ways():
    x, source = torch.zeros(2), np.zeros(2)
    np.from_dlpack(x)[0] = 5
    np.from_dlpack(x, copy=True)[1] = 6
    assert x.tolist() == np.from_dlpack(OldLender(x)).tolist() == [5, 0]
    for lender in (source, OldLender(source), source.__dlpack__(max_version=(1, 0))):
        torch.from_dlpack(lender).add_(1)
    assert source.tolist() == [3, 3]
    assert torch.from_dlpack(np.broadcast_to(source, (3, 2))).sum() == 18


def test_a_tensor_is_lent_on_the_device_that_is_asked_for(device):
    capsule = torch.arange(3, device=device).__dlpack__(dl_device=(1, 0), max_version=(1, 0))
    assert torch.from_dlpack(capsule).numpy().tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="meta"):
        torch.ones(2, device="meta").__dlpack__()
