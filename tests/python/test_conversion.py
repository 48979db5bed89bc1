"""How modules convert and load their parameters, and the corners of storages and out=."""

import numpy as np
import pytest

import tallow as torch
from tallow import nn


@pytest.fixture
def future():
    yield torch.__future__
    torch.__future__.set_swap_module_params_on_conversion(False)
    torch.__future__.set_overwrite_module_params_on_conversion(False)


@pytest.mark.parametrize("switch", ["swap", "overwrite"])
def test_a_cast_keeps_the_values_and_gradients_under_each_switch(future, switch, device):
    layer = nn.Linear(2, 1, device=device)
    old, values = layer.weight, layer.weight.tolist()
    layer(torch.tensor([1.0, 2.0], device=device)).backward()
    getattr(future, f"set_{switch}_module_params_on_conversion")(True)
    layer.double()
    assert (layer.weight is old) == (switch == "swap")
    assert old.dtype is (torch.float64 if switch == "swap" else torch.float32)
    layer(torch.tensor([1.0, 1.0], dtype=torch.float64, device=device)).backward()
    assert (layer.weight.tolist(), layer.weight.grad.tolist()) == (values, [[2.0, 3.0]])


@pytest.mark.parametrize("assign", [False, True])
def test_loading_by_swapping_keeps_each_object(future, assign, device):
    future.set_swap_module_params_on_conversion(True)
    layer = nn.Linear(1, 1, bias=False, device="meta" if assign else device)
    weight = layer.weight
    layer.load_state_dict({"weight": torch.full((1, 1), 3.0, device=device)}, assign=assign)
    assert layer.weight is weight
    assert (type(weight), weight.requires_grad, weight.tolist()) == (nn.Parameter, True, [[3.0]])


def test_a_graph_from_before_a_swap_is_refused(future):
    future.set_swap_module_params_on_conversion(True)
    layer = nn.Linear(1, 1)
    y = layer(torch.ones(1))
    layer.double()
    with pytest.raises(RuntimeError, match="swapped"):
        y.backward()


def test_a_subclass_says_how_it_is_loaded(future):
    class Doubling(nn.Parameter):
        def module_load(self, other, assign=False):
            return other * 2

    future.set_swap_module_params_on_conversion(True)
    module = nn.Module()
    module.p = Doubling(torch.zeros(1))
    module.load_state_dict({"p": torch.ones(1)})
    assert module.p.tolist() == [2.0]


def test_grad_dtype_is_the_tensors_own():
    x = torch.ones(1, requires_grad=True)
    x.grad_dtype = torch.float32
    assert x.grad_dtype is torch.float32
    with pytest.raises(NotImplementedError, match="grad_dtype"):
        x.grad_dtype = torch.float64


def test_a_bad_second_out_leaves_the_first_as_it_was(device):
    values, indices = torch.full((3,), 7.0, device=device), torch.empty(3, device=device)
    with pytest.raises(RuntimeError, match="dtype"):
        torch.sort(torch.tensor([3.0, 1.0, 2.0], device=device), out=(values, indices))
    assert values.tolist() == [7.0] * 3


def test_a_tensor_reads_an_untyped_storage_as_its_dtype(device):
    x = torch.tensor([1.5, -2.0], device=device)
    copy = torch.tensor(x.untyped_storage(), dtype=torch.float32)
    x.zero_()
    assert copy.tolist() == [1.5, -2.0]


@pytest.mark.parametrize("shared", [False, True])
def test_a_storage_names_the_file_that_its_writes_reach(tmp_path, shared):
    np.arange(2, dtype=np.float32).tofile(path := str(tmp_path / "numbers"))
    assert torch.from_file(path, shared, 2).untyped_storage().filename == (path if shared else None)


def test_views_give_one_storage_object(device):
    x = torch.ones(4, device=device)
    assert x.untyped_storage() is x[1:].untyped_storage()
    assert x.untyped_storage() is not x.clone().untyped_storage()


def test_an_image_with_no_channels_can_be_pooled(device):
    assert nn.functional.adaptive_avg_pool1d(torch.ones(0, 6, device=device), 3).shape == (0, 3)


def test_no_elements_have_no_address():
    assert torch.ones(4)[2:2].data_ptr() == 0


@pytest.mark.parametrize("masked", [False, True])
def test_gradcheck_takes_sparse_inputs(masked):
    x = torch.tensor([[0.0, 2.0], [3.0, 0.0]], dtype=torch.float64).to_sparse().requires_grad_()
    assert torch.autograd.gradcheck(lambda s: s.to_dense().sin(), x, masked=masked)
    assert not torch.autograd.gradcheck(
        lambda s: s.to_dense() * s.to_dense().detach(), x, masked=masked, raise_exception=False
    )


def test_the_older_profiler_lists_its_events():
    with torch.autograd.profiler.profile() as profile, torch.profiler.record_function("step"):
        torch.ones(2).sum().item()
    assert "step" in [event.name for event in profile.function_events]
    assert "step" in str(profile)


@pytest.mark.parametrize("apply", [nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm])
def test_the_spectral_norm_of_a_complex_weight_is_its_largest_singular_value(apply):
    torch.manual_seed(0)
    layer = nn.Linear(2, 2, dtype=torch.complex128)
    weight = np.array([[3 + 4j, 1j], [0.5, 1 - 1j]])
    layer.weight = nn.Parameter(torch.tensor(weight))
    apply(layer, n_power_iterations=15)(torch.ones(2, dtype=torch.complex128))
    np.testing.assert_allclose(layer.weight.detach().numpy(), weight / np.linalg.norm(weight, 2), atol=1e-9)
