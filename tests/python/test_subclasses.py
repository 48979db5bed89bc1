"""Subclasses of Tensor, and `__torch_function__`."""

import pytest
import torch
import torch.nn.functional as F
from torch import overrides


class Tagged(torch.Tensor):
    pass


class Logged(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        cls.calls.append(func)
        return super().__torch_function__(func, types, args, kwargs)


class Zero:
    """Not a tensor, but it takes part in one op."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return args[0] if func is torch.add else NotImplemented


def test_results_keep_the_subclass_and_its_history(device):
    leaf = torch.ones(2, 2, device=device, requires_grad=True)
    x, plain = leaf.as_subclass(Tagged), torch.ones(2, 2, device=device)
    results = [x + 1, 2 * x, plain @ x, plain - x, -x, x[0], x.T, x.sum(), x.max(0).values, *x.split(1), x > 0]
    results += [torch.cat([plain, x]), F.linear(plain, x), F.relu(x), x.double()]
    assert [type(result) for result in results] == [Tagged] * len(results)
    (x * 3).sum().backward()
    assert leaf.grad.tolist() == [[3, 3], [3, 3]]


def test_in_place_ops_give_the_same_object():
    x = before = Tagged([1, 2])
    x += 1
    x[0] = 5
    assert x is before and x.mul_(2) is x and x.tolist() == [10, 6]


def test_an_override_sees_each_call_once_as_the_function_that_was_named():
    x, Logged.calls = torch.ones(2).as_subclass(Logged), []
    F.gelu(torch.add(x.exp(), other=x))
    assert Logged.calls == [torch.Tensor.exp, torch.add, F.gelu]


def test_the_more_derived_class_wins_and_unrelated_ones_are_refused():
    class Derived(Tagged):
        pass

    class Other(torch.Tensor):
        pass

    assert type(Tagged([1]) + Derived([1])) is Derived
    with pytest.raises(TypeError):
        torch.add(Tagged([1]), Other([1]))


def test_ops_on_parameters_give_plain_tensors():
    weight = torch.nn.Parameter(torch.ones(2))
    assert {type(weight * 2), type(weight[0]), type(weight.data)} == {torch.Tensor}
    assert not overrides.has_torch_function([weight, 1]) and overrides.has_torch_function([Tagged([1])])


def test_other_classes_can_take_part():
    x = torch.ones(1)
    assert overrides.is_tensor_like(Zero()) and overrides.handle_torch_function(torch.add, [Zero()], x, Zero()) is x
    assert torch.add(x, Zero()) is x
    with pytest.raises(TypeError):
        torch.mul(x, Zero())


def test_overrides_can_be_switched_off():
    with torch._C.DisableTorchFunctionSubclass():
        assert type(Tagged([1]) + 1) is torch.Tensor
