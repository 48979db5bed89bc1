"""Making tensors, indexing them, the older spellings, and the errors that misuse gets."""

import numpy as np
import pytest
import torch

MADE = [
    (lambda **on: torch.zeros(2, 3, **on), np.zeros((2, 3), "f4")),
    (lambda **on: torch.ones(size=(2,), dtype=torch.int8, **on), np.ones(2, "i1")),
    (lambda **on: torch.full((2,), 7, **on), np.full(2, 7)),
    (lambda **on: torch.full((), True, **on), np.array(True)),
    (lambda **on: torch.arange(10, 0, -3, **on), np.arange(10, 0, -3)),
    (lambda **on: torch.arange(0, 1, 0.25, **on), np.arange(0, 1, 0.25, "f4")),
    (lambda **on: torch.linspace(-1, 2, 7, **on), np.linspace(-1, 2, 7, dtype="f4")),
    (lambda **on: torch.logspace(0, 3, 4, 2, **on), np.logspace(0, 3, 4, base=2, dtype="f4")),
    (lambda **on: torch.eye(2, 3, **on), np.eye(2, 3, dtype="f4")),
    (lambda **on: torch.hann_window(5, False, **on), np.hanning(5).astype("f4")),
    (lambda **on: torch.hamming_window(4, **on), np.hamming(5)[:4].astype("f4")),
    (lambda **on: torch.tril_indices(3, 4, 1, **on), np.array(np.tril_indices(3, 1, 4))),
    (lambda **on: torch.triu_indices(3, 4, **on), np.array(np.triu_indices(3, 0, 4))),
    (lambda **on: torch.tensor([[1, 2.5], (True, 4)], **on), np.array([[1, 2.5], [1, 4]], "f4")),
    (lambda **on: torch.tensor([[], []], **on), np.empty((2, 0), "f4")),
    (lambda **on: torch.tensor(range(3), **on), np.arange(3)),
    (lambda **on: torch.tensor([np.float64(1), np.float32(2)], **on), np.array([1.0, 2])),
    (lambda **on: torch.tensor([torch.tensor(1), torch.tensor(2.5)], **on), np.array([1, 2.5], "f4")),
    (lambda **on: torch.full_like(torch.ones(2, dtype=torch.int32), 2.7, **on), np.full(2, 2, "i4")),
    (lambda **on: torch.ones(1, **on).half().new_full((2,), 3), np.full(2, 3, "f2")),
    (lambda **on: torch.ones(1, **on).double().new([1, 2]), np.array([1.0, 2])),
    (lambda **on: torch.zeros(2, out=torch.ones(0, dtype=torch.int16, **on)), np.zeros(2, "i2")),
    (lambda **on: torch.arange(2**40, 2**40 + 2.0, out=torch.ones(0, **on).double()), np.arange(2.0) + 2**40),
    (lambda **on: torch.arange(0, 3.0, out=torch.ones(0, **on).long()), np.arange(3)),
]


@pytest.mark.parametrize(("make", "expected"), MADE, ids=range(len(MADE)))
def test_creation(make, expected, device):
    made = make(device=device)
    assert made.device.type == device
    np.testing.assert_allclose(made.cpu().numpy(), expected, rtol=0, atol=1e-6, strict=True)


def test_defaults_of_dtype_and_device(device):
    with torch.device(device):
        assert {torch.tensor([1]).device.type, torch.nn.Linear(1, 1).bias.device.type} == {device}
    with torch.device("meta"):
        assert (torch.ones(2, 3) @ torch.ones(3, 10**9)).shape == (2, 10**9)
    try:
        torch.set_default_dtype(torch.float64)
        assert {torch.tensor(1.0).dtype, (torch.arange(2) / 2).dtype, torch.Tensor(1).dtype} == {torch.float64}
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.ones(1).is_cpu


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "uint8", "int8", "int64"])
def test_the_limits_of_dtypes(name):
    info, fields = ("finfo", "min max eps tiny bits") if "float" in name else ("iinfo", "min max bits")
    ours, numpys = getattr(torch, info)(getattr(torch, name)), getattr(np, info)(name)
    assert [getattr(ours, field) for field in fields.split()] == [getattr(numpys, field) for field in fields.split()]


ROWS, MASK = np.array([2, 0]), np.arange(12).reshape(3, 4) % 5 == 0
INDICES = np.s_[
    1, -1, 1:, ::2, 5:, None, ..., True, (), [0, 2], [], ROWS, MASK, MASK[0, :3], np.int32(1),
    np.s_[1, 2, 3], np.s_[..., -2], np.s_[:, None, 1:3], np.s_[ROWS, ROWS], np.s_[ROWS[:, None], ROWS],
    np.s_[:, ROWS, -ROWS], np.s_[ROWS, :, [1]], np.s_[ROWS, None, ROWS], np.s_[MASK, 1:], np.s_[..., [[0], [4]]],
]  # fmt: skip


@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_reading_writing_and_differentiating_through_an_index(index, device):
    array = np.arange(60.0).reshape(3, 4, 5)
    x = torch.tensor(array, device=device, requires_grad=True)
    np.testing.assert_array_equal(x[index].numpy(force=True), array[index], strict=True)
    x[index].sum().backward()
    written = x.detach().clone()
    written[index] = -1
    array[index] = -1
    assert written.tolist() == array.tolist() and x.grad.tolist() == (array == -1).tolist()


def test_slices_are_views_and_lists_give_copies(device):
    x = torch.zeros(2, 3, device=device)
    x[0, 1:].add_(1)
    x[[1]].add_(5)
    x[:, torch.tensor(0)] += torch.tensor([2, 3], device=device)
    assert x.tolist() == [[2, 1, 1], [3, 0, 0]] and [row.sum().item() for row in x] == [4, 3] and 3 in x


@pytest.mark.filterwarnings("ignore")
def test_the_classes_that_name_a_dtype(device):
    kinds, prefix = (torch.cuda, "torch.cuda") if device == "cuda" else (torch, "torch")
    x = kinds.LongTensor([[1, 2]])
    assert (x.dtype, x.device.type, x.type()) == (torch.int64, device, f"{prefix}.LongTensor")
    assert isinstance(x, kinds.LongTensor) and not isinstance(x, kinds.FloatTensor)
    assert kinds.FloatTensor(2, 3).shape == kinds.ByteTensor(torch.Size([2, 3])).shape == (2, 3)
    assert kinds.FloatTensor(np.ones(2)).tolist() == [1, 1] and kinds.FloatTensor().numel() == 0
    assert x.type(kinds.HalfTensor).dtype == x.type(f"{prefix}.HalfTensor").dtype == torch.half
    assert x.type(torch.FloatTensor).is_cpu and torch.typename(x) == x.type() and torch.typename(1) == "int"
    with pytest.raises(TypeError):
        kinds.FloatTensor(x[0, :1])
    assert kinds.FloatTensor(x[0, 1].cpu(), 3).shape == (2, 3)
    try:
        torch.set_default_tensor_type(kinds.DoubleTensor)
        assert torch.ones(1).type() == f"{prefix}.DoubleTensor"
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)


def test_variables_are_tensors():
    data = torch.ones(2)
    variable = torch.autograd.Variable(data, requires_grad=True)
    variable.data.mul_(3)
    assert isinstance(data, torch.autograd.Variable) and variable.requires_grad and not data.requires_grad
    assert data.tolist() == [3, 3] and variable.sum(axis=0, keepdims=True).tolist() == [6]


def backward_twice(x):
    y = x.requires_grad_().exp().sum()
    y.backward()
    y.backward()


MISUSE = [
    (lambda x: x + x.t(), RuntimeError, r"add.*\(2, 3\).*\(3, 2\)"),
    (lambda x: x @ x, RuntimeError, r"matmul.*\(2, 3\)"),
    (lambda x: x.view(4), RuntimeError, r"view.*4.*6"),
    (lambda x: torch.cat([x, x.t()]), RuntimeError, r"cat.*\(3, 2\)"),
    (lambda x: x.mm(x.t().double()), RuntimeError, "mm.*float32.*float64"),
    (lambda x: x.long().add_(0.5), RuntimeError, "add.*float32.*int64"),
    (lambda x: torch.stack([x, x.to("meta")]), RuntimeError, "stack.*meta"),
    (lambda x: x[2], IndexError, "index 2 .* size 2"),
    (lambda x: x[0, 0, 0], IndexError, "too many indices"),
    (lambda x: x.cpu()[:, [0, -4]], IndexError, "index -4 .* size 3"),
    (lambda x: x[x[0] > 0], IndexError, "mask.*3"),
    (lambda x: x.sum(2), IndexError, "sum.*2"),
    (backward_twice, RuntimeError, "second time"),
    (lambda x: x.new_zeros(2**50), RuntimeError, "zeros.*memory"),
    (lambda x: x.new_empty(2**40, 2**40), RuntimeError, "empty.*1099511627776"),
    (lambda x: torch.ones(2, 3, dtype=torch.int8, out=x), RuntimeError, "ones.*int8.*float32"),
    (lambda x: x.item(), RuntimeError, "6"),
    (lambda x: torch.tensor([[1], [2, 3]]), ValueError, "length|ragged"),
    (lambda x: torch.add(x, "1"), TypeError, "add.*str"),
]


@pytest.mark.parametrize(("misuse", "kind", "words"), MISUSE, ids=range(len(MISUSE)))
def test_misuse_names_the_op_and_the_values_and_work_goes_on(misuse, kind, words, device):
    x = torch.ones(2, 3, device=device)
    with pytest.raises(kind, match=words if "tallow" in torch.__version__ else None):
        misuse(x)
    assert (x * 2).sum().item() == 12


def test_a_cpu_tensor_with_dimensions_does_not_mix_with_a_gpus(device):
    x = torch.ones(2, device=device)
    assert (x * torch.tensor(2)).tolist() == [2, 2]
    if x.is_cuda:
        with pytest.raises(RuntimeError, match="cuda:0.*cpu|cpu.*cuda:0"):
            x * torch.ones(2)


def test_a_size_holds_integers():
    size = torch.Size(torch.tensor([2, 3]))
    assert [type(n) for n in size] == [int, int] and (size[:1] + (4,)).numel() == 8  # noqa: RUF005
    with pytest.raises(TypeError):
        torch.Size([1.5])


def test_a_list_of_arrays_is_copied_in_their_dtype(device):
    rows = [np.arange(3, dtype=np.int16)[::-1], np.full(3, 7, np.int16)]
    made = torch.tensor(rows, device=device)
    rows[1][:] = 0
    assert (made.dtype, made.tolist()) == (torch.int16, [[2, 1, 0], [7, 7, 7]])
    assert torch.tensor([np.float32(0.5), np.float32(2)], dtype=torch.bfloat16, device=device).tolist() == [0.5, 2]
