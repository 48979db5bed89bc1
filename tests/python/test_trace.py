"""jit.trace and export.export: recorded runs, replayed at other sizes."""

import copy
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim, export

pytestmark = pytest.mark.filterwarnings("error::torch.jit.TracerWarning")


class Of(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def fill(x):
    y = torch.tensor([1.0, 2, 3]).to(x.device)
    y += x[0, :3]
    z = x.new_zeros(x.size(0), 4)
    z[:, 1:] = y
    return z


SIZED = {
    "view": lambda x: x.view(x.size()[:-1] + (2, x.shape[-1] // 2)),  # noqa: RUF005
    "arithmetic": lambda x: x / x.shape[0] + x.numel() ** 0.5 - x.size(0) * x,
    "factories": lambda x: torch.arange(x.shape[0]) + torch.ones(x.shape[0] + 1)[1:],
    "slices": lambda x: x[: x.shape[0] - 1, x.shape[0] % 2],
    "writes": fill,
    "masks": lambda x: x.T[x.T > 0],
    "resampling": lambda x: F.interpolate(x[None, None], scale_factor=1.5),
}


@pytest.mark.parametrize("name", SIZED)
def test_sizes_flow_through_python(name, device):
    function, x, other = SIZED[name], torch.randn(3, 4).to(device), torch.randn(6, 4).to(device)
    exported = export(Of(function), (x,), dynamic_shapes=({0: Dim("n", min=3)},)).module()
    for replay in (torch.jit.trace(function, x), exported):
        for _ in range(2):
            torch.testing.assert_close(replay(other), function(other))


def test_a_traced_module_shares_parameters_and_trains(device):
    model = nn.Sequential(nn.Conv1d(2, 4, 1), nn.BatchNorm1d(4), nn.TransformerEncoderLayer(6, 2, 8, batch_first=True))
    model, x = model.to(device).eval(), torch.randn(5, 2, 6).to(device)
    traced = torch.jit.trace(model, x[:2])
    assert isinstance(traced, torch.jit.ScriptModule) and list(traced.state_dict()) == list(model.state_dict())
    torch.testing.assert_close(traced(x), model(x))
    grads = [torch.autograd.grad(run(x)[..., 0].sum(), model[0].weight) for run in (traced, model)]
    torch.testing.assert_close(*grads)
    torch.testing.assert_close(copy.deepcopy(traced)(x), model(x))


def test_methods_keywords_and_containers():
    class Two(nn.Module):
        def forward(self, pair, scale):
            return {"sum": (pair["a"] + pair["b"]) * scale}

        def halve(self, x):
            return x / 2

    one, three = torch.ones(2), torch.full((3,), 3.0)
    traced = torch.jit.trace_module(Two(), {"forward": ({"a": one, "b": one * 2}, one * 3), "halve": one}, strict=False)
    assert traced({"b": three, "a": three * 2}, scale=three)["sum"].tolist() == [27] * 3
    assert traced.halve(three).tolist() == [1.5] * 3


def test_questions_are_answered_truthfully():
    answers = []

    def ask(x):
        answers.append((torch.jit.is_tracing(), torch.compiler.is_exporting()))
        return x + 1

    torch.jit.trace(ask, torch.ones(1), check_trace=False)
    export(Of(ask), (torch.ones(1),))
    ask(0)
    assert answers == [(True, False), (False, True), (False, False)]


def test_a_size_may_be_treated_as_a_tensor():
    traced = torch.jit.trace(lambda x: torch.ceil(x.size(0) / 2) + x.size(0).float(), torch.ones(3), check_trace=False)
    assert traced(torch.ones(7)) == 11


def test_a_function_keeps_its_own_gradient():
    class Reverse(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: -grad)

    x = torch.ones(2, requires_grad=True)
    torch.jit.trace(lambda x: Reverse.apply(x) * 2, x)(x).sum().backward()
    assert x.grad.tolist() == [-2, -2]


FIXING = {
    "int": lambda x: x.view(int(x.shape[0]), -1),
    "range": lambda x: sum(x[i] for i in range(x.shape[0])),
    "math": lambda x: x / math.sqrt(x.shape[0]),
    "numpy": lambda x: x / float(np.prod(x.shape)),
    "branch": lambda x: x + 1 if x.shape[0] == 3 else x,
    "data": lambda x: x + 1 if x.sum() > 13 else x,
}


@pytest.mark.tallow_only
@pytest.mark.parametrize("name", FIXING)
def test_nothing_is_fixed_silently(name):
    with pytest.warns(torch.jit.TracerWarning, match="test_trace.py"):
        traced = torch.jit.trace(FIXING[name], torch.ones(3, 4))
    with pytest.warns(torch.jit.TracerWarning, match="may be wrong"):
        traced(torch.ones(6, 4))
    with pytest.raises(RuntimeError, match=r"test_trace\.py.* (fixes the dynamic dimension n=3|inputs' data)"):
        export(Of(FIXING[name]), (torch.ones(3, 4),), dynamic_shapes={"x": {0: Dim("n")}})


@pytest.mark.tallow_only
def test_what_holds_for_only_some_sizes_is_said_and_checked():
    model = Of(lambda x: x * 2 if len(x) > 1000 else x * math.sqrt(x.shape[1]))
    with pytest.warns(torch.jit.TracerWarning, match="such as n=1001"):
        module = export(model, (torch.ones(3, 4),), dynamic_shapes=({0: Dim("n")},)).module()
    with pytest.raises(RuntimeError, match="may be wrong"):
        module(torch.ones(1001, 4))
    assert (
        export(model, (torch.ones(3, 4),), dynamic_shapes=({0: Dim("n", max=1000)},)).module()(torch.ones(9, 4)).sum()
        == 72
    )
    with pytest.warns(torch.jit.TracerWarning, match="numpy"):
        torch.jit.trace(lambda x: torch.from_numpy(x.numpy() * 2), torch.ones(2))
    with pytest.raises(RuntimeError, match="may be wrong"):
        torch.jit.trace(lambda x: sum(x), torch.ones(2))(torch.ones(3))


@pytest.mark.tallow_only
def test_an_exported_module_checks_its_inputs():
    class Join(nn.Module):
        def forward(self, a, b, factor):
            return (a + b[1:]) * factor

    n, a, b = Dim("n", max=8), torch.ones(3, 2), torch.ones(4, 2)
    module = export(Join(), (a, b), {"factor": 2}, dynamic_shapes={"a": {0: n}, "b": [n + 1, None]}).module()
    assert module(b, torch.ones(5, 2), factor=2).sum() == 32
    for inputs, why in [
        ((a, a, 2), "n is 3"),
        ((a.T, b, 2), r"\(n, 2\)"),
        ((a, b, 3), "factor"),
        ((torch.ones(9, 2), torch.ones(10, 2), 2), "range"),
    ]:
        with pytest.raises(RuntimeError, match=why):
            module(*inputs)
    fixed = export(Of(FIXING["int"]), (a,), dynamic_shapes=({0: Dim.AUTO},)).module()
    with pytest.raises(RuntimeError, match=r"\(3, 2\)"):
        fixed(b)


@pytest.mark.tallow_only
def test_blocks_without_grad_stay_so_and_exporting_leaves_buffers_alone():
    def partly(x):
        with torch.no_grad():
            frozen = x * 3
        return frozen * x

    x, norm = torch.ones(2, requires_grad=True), nn.BatchNorm1d(2)
    torch.jit.trace(partly, x)(x).sum().backward()
    assert x.grad.tolist() == [3, 3]
    export(norm, (torch.rand(4, 2) + 1,))
    assert norm.running_mean.tolist() == [0, 0] and norm.num_batches_tracked == 0
    with pytest.raises(NotImplementedError, match="torch.jit.save"):
        torch.jit.save(torch.jit.trace(partly, x), "unused")
