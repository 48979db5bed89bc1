"""Storages, and the pickling and copying of tensors."""

import copy
import pickle
import struct

import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")

COPIERS = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


class Labelled(torch.Tensor):
    def new_empty(self, size):  # PyTorch copies a subclass through this
        return torch.empty(size).as_subclass(Labelled)


def test_a_storage_is_the_whole_memory_under_a_view(device):
    whole = torch.tensor([1, 2, 3], dtype=torch.int16, device=device)
    raw, typed = whole[2:].untyped_storage(), whole[1:].storage()
    assert (raw.nbytes(), raw.tolist(), raw.data_ptr()) == (6, [1, 0, 2, 0, 3, 0], whole.data_ptr())
    assert (len(typed), typed.dtype, typed.device, typed[0]) == (3, torch.int16, whole.device, 1)
    raw[1] = 1
    typed[2] = -5
    raw.clone().fill_(0)
    assert whole.tolist() == [257, 2, -5]
    assert torch.is_storage(raw)
    assert not torch.is_storage(whole)


def test_the_older_typed_names():
    assert isinstance(torch.ones(1).storage(), torch.FloatStorage)
    assert not isinstance(torch.ones(1).storage(), torch.LongStorage)
    assert torch.DoubleStorage([1, 2]).tolist() == [1.0, 2.0]
    assert torch.IntStorage.from_buffer(struct.pack(">2i", 1, -2), "big").tolist() == [1, -2]
    assert torch.ByteTensor(torch.ByteStorage.from_buffer(b"ab")).tolist() == [97, 98]


def test_a_tensor_can_be_set_on_a_storage():
    source = torch.arange(6.0)
    view = torch.empty(0).set_(source.untyped_storage(), 1, (2, 2), (2, 1))
    source.mul_(10)
    assert view.tolist() == [[10, 20], [30, 40]]
    assert torch.empty(0).set_(source.untyped_storage()).shape == (6,)


@pytest.mark.parametrize("shared", [False, True])
def test_a_mapped_file(shared, tmp_path):
    path = tmp_path / "bytes"
    path.write_bytes(b"..." + struct.pack("2f", 1.5, -2))
    storage = torch.UntypedStorage.from_file(str(path), shared=shared, nbytes=11)
    assert torch.asarray(storage[3:11], dtype=torch.uint8).view(torch.float32).tolist() == [1.5, -2]
    storage[0] = ord("!")
    assert path.read_bytes()[:1] == (b"!" if shared else b".")
    with pytest.raises(RuntimeError):
        torch.UntypedStorage.from_file(str(path), shared=False, nbytes=12)


@pytest.mark.parametrize("duplicate", COPIERS)
def test_a_copy_keeps_the_view_and_the_attributes(duplicate, device):
    view = torch.arange(12.0, device=device).view(3, 4)[1:, ::2].t().requires_grad_()
    view.note = ["kept"]
    twin = duplicate(view)
    view.detach().zero_()
    assert (twin.tolist(), twin.stride(), twin.storage_offset()) == ([[4, 8], [6, 10]], (2, 4), 4)
    assert (twin.device, twin.requires_grad, twin.is_leaf, twin.note) == (view.device, True, True, ["kept"])


@pytest.mark.parametrize("duplicate", COPIERS)
def test_a_copy_keeps_the_class(duplicate):
    parameter, labelled = duplicate([torch.nn.Parameter(torch.ones(2), False), torch.ones(1).as_subclass(Labelled)])
    assert (type(parameter), parameter.requires_grad, parameter.tolist()) == (torch.nn.Parameter, False, [1, 1])
    assert (type(labelled), labelled.tolist()) == (Labelled, [1])


@pytest.mark.parametrize("duplicate", COPIERS)
def test_copies_of_unusual_tensors(duplicate):
    for tensor in (torch.empty(0, 2), torch.tensor(True), torch.ones(1).expand(5), torch.ones(2, device="meta")):
        twin = duplicate(tensor)
        assert (twin.shape, twin.stride(), twin.dtype) == (tensor.shape, tensor.stride(), tensor.dtype)
        assert twin.is_meta if tensor.is_meta else twin.tolist() == tensor.tolist()


def test_a_deep_copy_keeps_sharing_and_gradients(device):
    whole = torch.arange(4.0, device=device)
    whole.grad = torch.ones_like(whole)
    twin, part, as_bytes = copy.deepcopy([whole, whole[2:], whole.view(torch.uint8)])
    part.fill_(7)
    as_bytes[4:8] = 0
    whole.grad.zero_()
    assert (twin.tolist(), twin.grad.tolist(), whole.tolist()) == ([0, 0, 7, 7], [1] * 4, [0, 1, 2, 3])


def test_a_tensor_with_a_history_is_not_deep_copied():
    with pytest.raises(RuntimeError, match="graph leaves"):
        copy.deepcopy(torch.ones(1, requires_grad=True) * 2)
