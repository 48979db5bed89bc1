"""Storages that are lent or resized, wrappers that outlive their names, and Python that runs inside a call."""

import gc
import weakref

import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint


@pytest.mark.tallow_only
def test_fusion_comes_back_when_a_lease_ends():
    def launches():
        before = torch._C._launch_count("cpu")
        ((x + 1) * x - x).sum().item()
        return torch._C._launch_count("cpu") - before

    x = torch.ones(100)
    array = x.numpy()
    assert launches() > 1
    array[:] = 3
    del array
    assert launches() == 1 and x.sum() == 300


def test_views_follow_a_storage_that_grows(device):
    a = torch.arange(2.0, device=device)
    view = a[1:]
    assert a.resize_(50_000)[:2].tolist() == [0, 1] and a._version == 1
    a.fill_(7)
    assert view.tolist() == [7]


def test_a_storage_shrinks_to_nothing_and_grows_again(device):
    a = torch.ones(2, 3, device=device)
    view = a[1]
    a.untyped_storage().resize_(0)
    assert view.untyped_storage().nbytes() == 0
    a.untyped_storage().resize_(24)
    a.fill_(2)
    assert view.tolist() == [2, 2, 2]


@pytest.mark.tallow_only
def test_a_view_past_the_end_of_its_storage_is_refused(device):
    a = torch.ones(1000, device=device)
    a.untyped_storage().resize_(8)
    assert a[:2].tolist() == [1, 1]
    for use in (a.sum, a.tolist, a.zero_, lambda: a @ a, lambda: a.numpy(force=True), a.sort):
        with pytest.raises(RuntimeError, match="resized"):
            use()


def test_lent_memory_is_not_resized():
    a = torch.ones(2)
    array = a.numpy()
    with pytest.raises(RuntimeError, match="not resizable"):
        a.untyped_storage().resize_(100)
    assert array.tolist() == [1, 1]


@pytest.mark.tallow_only
def test_a_storage_counts_the_writes_that_autograd_does_not_see(device):
    a = torch.ones(2, device=device)
    before = a._storage_writes()
    a.sum().item()
    assert a._storage_writes() == before
    a.data.mul_(2)
    assert a._storage_writes() > before and a._version == 0


def test_a_wrapper_lives_exactly_as_long_as_its_handle(device):
    x = torch.nn.Parameter(torch.ones(4, device=device))
    x.tag, watch = "kept", weakref.ref(x)
    view = x[1:]
    del x
    gc.collect()
    assert (type(view._base), view._base.tag) == (torch.nn.Parameter, "kept") and view._base is watch()
    del view
    assert watch() is None


def test_a_leaf_lives_while_its_graph_does(device):
    leaf, seen = torch.ones(2, device=device, requires_grad=True), []
    leaf.register_post_accumulate_grad_hook(lambda t: seen.append(t.grad.tolist()))
    loss = (leaf * 2).sum()
    del leaf
    loss.backward()
    assert seen == [[2, 2]]


def test_a_gradient_reads_the_data_that_was_swapped_in(device):
    w = torch.ones(1, device=device, requires_grad=True)
    loss = (w * w).sum()
    w.data = torch.tensor([5.0], device=device)
    loss.backward()
    assert w.grad == 10


def test_a_pack_hook_sees_eager_behaviour():
    def pack(t):
        array = np.zeros(t.shape, np.float32)
        torch.from_numpy(array).copy_(t.detach())
        return array.copy()

    x = torch.full((2,), 4.0, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(pack, torch.from_numpy):
        y = x.square().sum()
    assert torch.autograd.grad(y, x)[0].tolist() == [8, 8]


def test_a_failure_that_a_callback_handles_is_over(device):
    def block(x):
        with pytest.raises(RuntimeError):
            x.view(5)
        return x.exp().sum()

    x = torch.zeros(3, device=device, requires_grad=True)
    checkpoint(block, x, use_reentrant=False).backward()
    assert x.grad.tolist() == [1, 1, 1]
