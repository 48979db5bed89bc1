"""Module: its members, hooks, state and pickles; and the containers."""

import collections
import copy
import gc
import io
import weakref
from collections import OrderedDict

import pytest
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(2))
        self.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.scratch = nn.Buffer(torch.zeros(2), persistent=False)

    def forward(self, x):
        return self.body(x) * self.gain


class Scale(nn.Module):
    def forward(self, x, by=2):
        return x * by


def names(pairs):
    return [name for name, _ in pairs]


def test_members_are_listed_in_order_and_once():
    net = Net()
    net.again = net.body
    assert names(net.named_parameters()) == ["gain", "body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias"]
    assert names(net.named_modules()) == ["", "body", "body.0", "body.1"]
    assert names(net.named_modules(remove_duplicate=False))[-3:] == ["again", "again.0", "again.1"]
    assert names(net.named_buffers(recurse=False)) == ["count", "scratch"]
    assert net.get_parameter("body.0.bias") is net.body[0].bias


def test_an_attribute_follows_every_change_to_its_registry():
    net, other = Net(), nn.Parameter(torch.zeros(2))
    net._parameters["gain"] = other
    assert net.gain is other
    net._parameters.update(gain=None)
    assert net.gain is None
    net._parameters.pop("gain")
    net._buffers.clear()
    assert not hasattr(net, "gain") and not hasattr(net, "count")
    net._modules = OrderedDict(head=nn.ReLU())
    assert isinstance(net.head, nn.ReLU) and not hasattr(net, "body")


def test_a_module_made_from_a_copied_dict_sees_its_own_assignments():
    net = Net()
    twin = Net.__new__(Net)
    twin.__dict__.update(net.__dict__)
    twin.count = torch.tensor(5)
    assert twin.count.item() == 5


def test_members_are_in_their_tables_alone():
    net = Net()
    assert [name for name in vars(net) if name[0] != "_"] == ["training"]
    assert copy.copy(net)._modules is net._modules
    vars(net)["_buffers"] = collections.UserDict(count=7)
    assert net.count == 7
    with pytest.raises(AttributeError, match="'Net' object has no attribute 'scratch'"):
        net.scratch  # noqa: B018


def test_a_subclass_sees_reads_of_members_first():
    class Tripled(Net):
        def __getattr__(self, name):
            return super().__getattr__(name) * 3 if name == "gain" else super().__getattr__(name)

    assert Tripled().gain.tolist() == [3, 3]


def test_functional_call_swaps_tensors_in_for_one_call():
    tied = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    own = tied[1].weight = tied[0].weight
    given, call = torch.full((1, 1), 3.0, requires_grad=True), nn.utils.stateless.functional_call
    result = call(tied, {"0.weight": given}, torch.ones(1))
    assert (result.item(), torch.autograd.grad(result, given)[0].item()) == (9, 6)
    with pytest.raises(RuntimeError, match="Missing key.*1.weight"):
        call(tied, {"0.weight": given}, torch.ones(1), tie_weights=False, strict=True)
    with pytest.raises(RuntimeError):
        call(tied, {"0.weight": given}, torch.ones(2))
    assert tied[0].weight is tied[1].weight is own


def test_bad_members_are_refused():
    net = Net()
    with pytest.raises(TypeError):
        net.gain = torch.ones(2)
    with pytest.raises(KeyError):
        net.register_buffer("gain", torch.ones(2))
    with pytest.raises(KeyError):
        net.add_module("a.b", nn.ReLU())
    with pytest.raises(AttributeError):
        Net.__new__(Net).weight = nn.Parameter(torch.ones(1))
    assert isinstance(net.gain, nn.Parameter)


def test_a_dropped_model_is_freed_without_the_cycle_collector():
    net = Net()
    weight = weakref.ref(net.body[0].weight)
    gc.disable()
    try:
        gc.collect(0)
        net.load_state_dict(net.state_dict())
        assert gc.collect(0) == 0
        del net
        assert weight() is None
    finally:
        gc.enable()


def test_conversion_keeps_parameters_and_converts_their_gradients(device):
    net = Net()
    net(torch.randn(3, 2)).sum().backward()
    gain = net.gain
    net.to(device, torch.float64)
    assert net.gain is gain and gain.device.type == gain.grad.device.type == torch.device(device).type
    assert (gain.dtype, gain.grad.dtype, net.scratch.dtype) == (torch.float64,) * 3
    assert net.count.dtype == torch.int64
    net.zero_grad(set_to_none=False)
    assert gain.grad.tolist() == [0, 0]
    net.zero_grad()
    assert all(parameter.grad is None for parameter in net.parameters())


def test_a_meta_model_takes_its_weights_by_assignment():
    source, target = nn.Linear(2, 3), nn.Linear(2, 3, device="meta")
    target.load_state_dict(source.state_dict(), assign=True)
    assert isinstance(target.weight, nn.Parameter) and target.weight.tolist() == source.weight.tolist()
    assert nn.utils.skip_init(nn.Linear, 2, 3).weight.device.type == "cpu"


def test_loading_reports_every_fault():
    net, state = Net(), Net().state_dict()
    assert "scratch" not in state and state._metadata["body.1"] == {"version": 2}
    del state["gain"]
    state["body.0.extra"] = torch.ones(1)
    assert tuple(net.load_state_dict(state, strict=False)) == (["gain"], ["body.0.extra"])
    assert net.body[0].weight.tolist() == state["body.0.weight"].tolist()
    state["body.0.bias"] = torch.ones(3)
    with pytest.raises(RuntimeError, match=r"(?s)Missing key.*Unexpected key.*size mismatch for body\.0\.bias"):
        net.load_state_dict(state)


def test_a_batch_norm_loads_a_checkpoint_from_before_it_counted_batches():
    state = {key: value for key, value in nn.BatchNorm2d(2).state_dict().items() if key != "num_batches_tracked"}
    assert repr(nn.BatchNorm2d(2).load_state_dict(state)) == "<All keys matched successfully>"


def test_state_hooks_and_extra_state():
    class Tagged(nn.Module):
        def get_extra_state(self):
            return "saved"

        def set_extra_state(self, state):
            self.tag = state

    def shout(module, state, prefix, *rest):
        state[prefix + "_extra_state"] = state[prefix + "_extra_state"].upper()

    module = Tagged()
    module.register_load_state_dict_pre_hook(shout)
    module.load_state_dict(module.state_dict())
    assert module.tag == "SAVED"
    module.register_state_dict_post_hook(shout)
    assert module.state_dict() == {"_extra_state": "SAVED"}


def test_forward_hooks_replace_arguments_and_outputs_until_removed():
    module = Scale()
    handles = [
        module.register_forward_pre_hook(lambda _, args: args[0] + 1),
        module.register_forward_pre_hook(lambda _, args, kwargs: (args, {"by": 10}), with_kwargs=True),
        module.register_forward_hook(lambda _, args, output: -output),
        module.register_forward_hook(lambda _, args, output: output + 5, prepend=True),
        nn.modules.module.register_module_forward_hook(lambda _, args, output: output * 2),
    ]
    hooked = module(1)
    for handle in handles:
        handle.remove()
    assert (hooked, module(1)) == (-45, 2)


def test_a_hook_can_ask_to_run_after_a_failure():
    module, seen = Scale(), []
    module.register_forward_hook(lambda _, args, output: seen.append("always"), always_call=True)
    module.register_forward_hook(lambda _, args, output: seen.append("usual"))
    with pytest.raises(TypeError):
        module(None)
    assert seen == ["always"]


def test_full_backward_hooks_see_and_replace_gradients(device):
    module, seen = Scale(), []

    def hook(_, grad_input, grad_output):
        seen.append((grad_input[0].item(), grad_input[1], grad_output[0].item()))
        return grad_input[0] + 1, None

    module.register_full_backward_pre_hook(lambda _, grad_output: (grad_output[0] * 10,))
    module.register_full_backward_hook(hook)
    x = torch.ones(1, device=device, requires_grad=True)
    module(x, 3).backward()
    assert (seen, x.grad.item()) == ([(30, None, 10)], 31)


@pytest.mark.filterwarnings("ignore")
def test_a_full_backward_hook_runs_when_no_input_needs_a_gradient():
    module, seen = nn.Linear(1, 1), []
    module.register_full_backward_hook(lambda _, grad_input, grad_output: seen.append(grad_input))
    module(torch.ones(1)).backward()
    assert seen == [(None,)]


@pytest.mark.filterwarnings("ignore")
def test_an_old_backward_hook_guides_an_in_place_relu():
    relu = nn.ReLU(inplace=True)
    relu.register_backward_hook(lambda _, grad_input, grad_output: (grad_input[0].clamp(min=0),))
    x = torch.tensor([1.0, 1.0, -1.0], requires_grad=True)
    relu(x * 2).backward(torch.tensor([1.0, -1.0, 1.0]))
    assert x.grad.tolist() == [2, 0, 0]


def saved_and_loaded(module):
    file = io.BytesIO()
    torch.save(module, file)
    file.seek(0)
    return torch.load(file, weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_is_independent_and_keeps_ties(duplicate):
    net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.LSTM(2, 2))
    net[1].weight = net[0].weight
    twin = duplicate(net)
    assert twin[0].weight is twin[1].weight is twin[1]._parameters["weight"] is not net[0].weight
    assert twin(torch.ones(3, 2))[0].tolist() == net(torch.ones(3, 2))[0].tolist()
    assert "weight" not in net[0].__getstate__() and type(net[0].__getstate__()["_parameters"]) is dict


def test_the_state_of_an_old_pickle_is_enough():
    state = nn.Conv2d(1, 1, 1).__getstate__()
    for newer in ("_non_persistent_buffers_set", "_backward_pre_hooks", "_forward_pre_hooks", "padding_mode"):
        del state[newer]
    conv = nn.Conv2d.__new__(nn.Conv2d)
    conv.__setstate__(state)
    assert conv(torch.zeros(1, 1, 1)).item() == conv.state_dict()["bias"].item()


def test_repr_nests_and_folds_runs():
    text = repr(nn.ModuleList([nn.ReLU(True), nn.ReLU(True), nn.Sequential(nn.Conv1d(2, 4, 3, padding=1, bias=False))]))
    assert text.split("\n") == [
        "ModuleList(",
        "  (0-1): 2 x ReLU(inplace=True)",
        "  (2): Sequential(",
        "    (0): Conv1d(2, 4, kernel_size=(3,), stride=(1,), padding=(1,), bias=False)",
        "  )",
        ")",
    ]


@pytest.mark.parametrize("make", [lambda items: nn.Sequential(*items), nn.ModuleList])
def test_a_sequence_of_modules_edits_like_a_list(make):
    a, b, c, d = (nn.Linear(1, 1) for _ in range(4))
    modules = make([a, b])
    modules.append(c).insert(0, d)
    del modules[1]
    assert (list(modules), list(modules[1:]), modules[-1], modules.pop(0)) == ([d, b, c], [b, c], c, d)
    assert names(modules.named_children()) == ["0", "1"]
    with pytest.raises(IndexError):
        modules[2]


def test_dictionaries_and_lists_register_their_items():
    modules = nn.ModuleDict({"b": nn.Linear(1, 1, bias=False), "a": nn.ReLU()})
    modules["lists"] = nn.ParameterList([torch.ones(1), "note"])
    modules["table"] = nn.ParameterDict({"y": torch.ones(1), "x": torch.ones(1)})
    del modules["a"]
    assert list(modules.state_dict()) == ["b.weight", "lists.0", "table.x", "table.y"]
    assert modules["lists"][-1] == "note" and "a" not in modules


def test_data_parallel_adds_a_prefix_and_nothing_else(device):
    layer = nn.Linear(2, 2).to(device)
    wrapped, x = nn.DataParallel(layer), torch.ones(1, 2, device=device)
    assert list(wrapped.state_dict()) == ["module.weight", "module.bias"]
    assert wrapped(x).tolist() == layer(x.to(layer.weight.device)).tolist()


@pytest.mark.tallow_only
def test_data_parallel_says_once_that_it_uses_one_of_several_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(UserWarning, match="uses one GPU, cuda:1, of the 2") as said:
        nn.DataParallel(nn.Identity(), [1, 0])("no tensor")
    assert len(said) == 1
