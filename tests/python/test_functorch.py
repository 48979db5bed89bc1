"""The package `functorch`, and the private names that libraries take from the transforms."""

import functorch
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def test_a_functional_model_uses_the_parameters_that_it_is_given():
    model, x = nn.Linear(3, 1, bias=False), torch.tensor([[1.0, 2, 3], [4, 5, 6]])
    function, params = functorch.make_functional(model)
    assert torch.equal(params[0], model.weight) and params[0] is not model.weight
    assert function([torch.ones(1, 3)], x).tolist() == [[6], [15]]
    assert functorch.grad(lambda params: function(params, x).sum())(params)[0].tolist() == [[5, 7, 9]]


def test_an_ensemble_gives_what_each_of_its_models_does():
    models, x = [nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)).eval() for _ in range(2)], torch.randn(4, 3)
    models[1][1].running_mean += 1
    function, params, buffers = functorch.combine_state_for_ensemble(models)
    together = functorch.vmap(function, (0, 0, None))(params, buffers, x)
    torch.testing.assert_close(together, torch.stack([model(x) for model in models]))
    function, params, buffers = functorch.make_functional_with_buffers(models[1])
    torch.testing.assert_close(function(params, buffers, x), together[1])
    with pytest.raises(RuntimeError, match="make_functional_with_buffers"):
        functorch.make_functional(models[0])


@pytest.mark.tallow_only
def test_a_file_may_name_an_unbuilt_inside_as_it_loads_but_a_question_gets_the_truth():
    scope = {"torch": torch}
    exec("kept = torch._C._functorch._some_helper\nasked = hasattr(torch._C._functorch, '_some_helper')", scope)
    assert scope["asked"] is False
    with pytest.raises(NotImplementedError, match="_some_helper"):
        scope["kept"]()
    with pytest.raises(AttributeError):
        exec("torch._C._some_flag", scope)


def test_a_library_can_ask_what_watches_its_ops():
    def state():
        return torch._C._is_torch_function_mode_enabled(), torch._C._is_torch_function_enabled()

    assert state() == (False, True)
    with torch.overrides.BaseTorchFunctionMode():
        assert state() == (True, True) and torch._C._len_torch_function_stack() == 1
        with torch._C.DisableTorchFunction():
            assert state() == (False, False)
    assert torch._C._dynamo.eval_frame.get_eval_frame_callback() is None


def test_the_old_names_warn_and_work():
    from functorch.experimental import hessian

    with pytest.warns(FutureWarning, match="torch.func.grad"):
        assert functorch.grad(torch.square)(torch.tensor(3.0)) == 6
    assert hessian(torch.square)(torch.tensor(3.0)) == 2


def test_a_library_can_switch_tangents_off():
    with forward_ad._set_fwd_grad_enabled(False):
        assert not forward_ad._is_fwd_grad_enabled()
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor(3.0), torch.tensor(1.0))
        with forward_ad._set_fwd_grad_enabled(False):
            constant = x * 2
            assert not forward_ad._is_fwd_grad_enabled()
        assert forward_ad._is_fwd_grad_enabled() and forward_ad.unpack_dual(constant * x).tangent == 6
