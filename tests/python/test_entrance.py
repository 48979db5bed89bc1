"""Modes, registered ops and counters: the clients of the one entrance."""

import contextlib
import inspect

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode


class Log(TorchFunctionMode):
    def __init__(self, runs=True):
        self.seen, self.runs = [], runs

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append(func)
        return func(*args, **kwargs or {}) if self.runs else None


# These have no tensor among their arguments or results, or are about Python's objects rather than a tensor's values.
NOT_OPS = {
    "as_subclass", "broadcast_shapes", "can_cast", "from_dlpack", "from_numpy", "frombuffer", "promote_types",
}  # fmt: skip


def public_ops():
    def is_native(value):
        return (
            inspect.isbuiltin(value) and value.__name__[:4] not in ("get_", "set_") and "_enabled" not in value.__name__
        )

    names = [(torch, name) for name in torch._C.__all__ if is_native(getattr(torch._C, name))]
    names += [(torch, name) for name in torch.functional.__all__]
    names += [(module, name) for module in (F, torch.linalg, torch.special, torch.fft) for name in dir(module)]
    names += [(torch.Tensor, name) for name in vars(torch.Tensor)]
    return [(o, n) for o, n in names if n[0] != "_" and n not in NOT_OPS and inspect.isroutine(getattr(o, n))]


@pytest.mark.tallow_only
def test_a_mode_is_offered_every_op_once_under_its_public_name():
    x, missed, ops = torch.ones(2), [], public_ops()
    for owner, name in ops:
        function = getattr(owner, name)
        with Log(runs=False) as log, contextlib.suppress(Exception):
            function.__get__(x) if inspect.isdatadescriptor(function) else function(x)
        if log.seen not in ([function], [getattr(function, "__get__", None)]):
            missed.append(f"{owner.__name__}.{name}")
    assert not missed and len(ops) > 1000


def test_a_mode_sees_nothing_of_what_an_op_is_made_of(device):
    x = torch.ones(2, 2, device=device)
    with Log() as log:
        F.mse_loss(x, x), F.relu(x), torch.einsum("ij->j", x), x.unique(), F.gelu(x), torch.zeros(1)
    assert log.seen == [F.mse_loss, F.relu, torch.einsum, torch.Tensor.unique, F.gelu, torch.zeros]


def test_a_mode_sees_operators_indexing_and_attributes(device):
    x, T = torch.ones(2, 2, device=device), torch.Tensor
    with Log() as log:
        results = [x + 1, 3 - x, 2 * x, x @ x, -x, x < 0, x[0], x.T, x.shape, len(x)]
        x[0] = 5
        x *= 2
    getters = [T.T.__get__, T.shape.__get__]
    assert log.seen == [
        T.add,
        T.__rsub__,
        T.mul,
        T.matmul,
        T.neg,
        T.lt,
        T.__getitem__,
        *getters,
        T.__len__,
        T.__setitem__,
        T.mul_,
    ]
    assert (results[1].sum(), x.tolist()) == (8, [[10, 10], [2, 2]])


def test_modes_nest_and_come_before_subclasses():
    order = []

    class Named(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            order.append(self)
            return func(*args, **kwargs or {})

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            order.append(cls)
            return 7

    x = torch.ones(1).as_subclass(Watched)
    with Named() as outer, Named() as inner:
        assert torch.exp(x) == 7
    assert order == [inner, outer, Watched]


def test_an_object_that_is_no_tensor_takes_operators_functions_and_indices():
    class Like:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return "mine"

    x = torch.ones(2)
    assert {x + Like(), x[Like()], F.relu(Like()), F.softmax(Like(), 0), torch.cat([x, Like()])} == {"mine"}


@pytest.mark.tallow_only
def test_torch_dispatch_raises_when_it_would_have_been_called():
    from torch.utils._python_dispatch import TorchDispatchMode

    class Low(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl
        __torch_dispatch__ = classmethod(lambda *_: None)

    x, low = torch.ones(2), torch.ones(2).as_subclass(Low)
    assert low.shape == (2,)
    with pytest.raises(NotImplementedError, match="__torch_dispatch__"):
        low + 1
    with pytest.raises(NotImplementedError, match="__torch_dispatch__"), TorchDispatchMode():
        F.relu(x)


def test_a_library_defines_overloads_with_a_kernel_for_each_device(device):
    with torch.library._scoped_library("tests_overloads", "DEF") as library:
        library.define("shift(Tensor x, float by=1.0, *, int times=1) -> Tensor")
        library.define("shift.word(str word, Tensor x) -> Tensor")
        library.impl("shift", lambda x, by=1.0, *, times=1: x + by * times, device.upper())
        library.impl("shift", lambda x, by=1.0, *, times=1: torch.empty_like(x), "Meta")
        library.impl("shift.word", lambda word, x: x * len(word), "CompositeImplicitAutograd")
        shift, x = torch.ops.tests_overloads.shift, torch.ones(2, device=device)
        assert shift(x, 2.0, times=3).tolist() == [7, 7] and shift.default(x.to("meta")).shape == (2,)
        shift("abc", x.requires_grad_()).sum().backward()
        assert x.grad.tolist() == [3, 3] and not hasattr(torch.ops.tests_overloads, "other")
        with Log() as log:
            shift.word("a", x)
        assert log.seen == [shift.word]
        with pytest.raises(RuntimeError):
            shift.default(x, 1.0, 2)
    assert not hasattr(torch.ops.tests_overloads, "shift")


def test_a_custom_op_over_a_list_has_gradients(device):
    @torch.library.custom_op("tests::total", mutates_args=())
    def total(parts: list[torch.Tensor], scale: int) -> torch.Tensor:
        return sum(parts) * scale

    def keep(ctx, inputs, output):
        ctx.count, ctx.scale = len(inputs[0]), inputs[1]

    total.register_autograd(lambda ctx, g: ([g * ctx.scale] * ctx.count, None), setup_context=keep)
    parts = [torch.ones(2, device=device, requires_grad=True) for _ in range(2)]
    total(parts, 3).sum().backward()
    assert [part.grad.tolist() for part in parts] == [[3, 3], [3, 3]]
    assert str(total._opoverload._schema) == "tests::total(Tensor[] parts, SymInt scale) -> Tensor"


def test_built_in_ops_answer_to_atens_names(device):
    x = torch.tensor([1.0, 4.0], device=device)
    assert torch.ops.aten.add.Tensor(x, torch.ops.aten.sqrt(x)).tolist() == [2, 6]


@pytest.mark.parametrize("where", ["cpu", "meta"])
def test_flops_are_counted_forward_and_backward_for_each_module(where):
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(4 * 36, 5)).to(where)
    with FlopCounterMode(display=False) as counter:
        model(torch.ones(2, 3, 8, 8, device=where)).sum().backward()
    convolution, product = 2 * 2 * 4 * 36 * 27, 2 * 2 * 144 * 5
    counts = {name: sum(ops.values()) for name, ops in counter.get_flop_counts().items()}
    assert (counts["Sequential.0"], counts["Sequential.2"]) == (2 * convolution, 3 * product)
    assert counter.get_total_flops() == 2 * convolution + 3 * product and "Sequential.2" in counter.get_table()
