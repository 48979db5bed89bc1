"""The engine: accumulation, modes, hooks, views, in-place writes, and Functions."""

import gc
import weakref

import pytest
import torch
from torch.autograd import Function, grad
from torch.autograd.function import once_differentiable


@pytest.fixture
def x(device):
    return torch.tensor([1.0, 2.0, 3.0], dtype=torch.float64, device=device, requires_grad=True)


def test_gradients_add_up_in_leaves_and_in_results_that_ask(x):
    y = x * x
    y.retain_grad()
    (y * 3).sum().backward(retain_graph=True)
    y.backward(torch.ones_like(y))
    assert (x.grad.tolist(), y.grad.tolist()) == ([8, 16, 24], [4, 4, 4])
    assert y.grad_fn.name() == "MulBackward0" and y.grad_fn.next_functions[0][0].variable is x


def test_grad_and_inputs_leave_other_leaves_alone(x):
    other, unused = (torch.ones_like(x, requires_grad=True) for _ in range(2))
    (x * other).sum().backward(inputs=[other])
    first, missing = grad((x**3).sum(), [x, unused], create_graph=True, allow_unused=True)
    assert grad(first.sum(), x)[0].tolist() == [6, 12, 18] and other.grad.tolist() == [1, 2, 3]
    assert x.grad is None and missing is None
    with pytest.raises(RuntimeError, match="not have been used"):
        grad(x.sum(), unused)


def test_modes_nest_and_decorate(x):
    @torch.no_grad()
    def steps():
        yield (x * 2).requires_grad
        with torch.enable_grad():
            yield (x * 2).requires_grad

    paused = steps()
    assert not next(paused) and torch.is_grad_enabled()
    assert list(steps()) == [False, True]
    for mode in (torch.inference_mode, lambda: torch.set_grad_enabled(False)):
        with mode():
            assert not (x * 2).requires_grad
    assert (x * 2).requires_grad


def test_hooks_run_in_order_and_can_be_removed(x):
    seen, y = [], x * 2
    y.register_hook(lambda g: g + 1)
    y.register_hook(lambda g: g * 100).remove()
    y.register_hook(lambda g: seen.append(g.tolist()))
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append(inputs[0].tolist()))
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.tolist()))
    y.sum().backward()
    assert seen == [[2] * 3, [4] * 3, [4] * 3]


def test_an_error_in_a_hook_keeps_its_class(x):
    x.register_hook(lambda g: {}["key"])
    with pytest.raises(KeyError):
        x.sum().backward()


def test_saved_tensors_pass_through_hooks(x):
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.tolist, lambda values: x.new_tensor(values) * 10):
        y = x * x
    with torch.autograd.graph.save_on_cpu():
        z = x * x
    assert [grad(result.sum(), x)[0].tolist() for result in (y, z)] == [[20, 40, 60], [2, 4, 6]]


def test_writes_through_views_reach_the_base_and_its_other_views(x):
    def rewrite(x):
        base = x.outer(x)
        column = base[:, 0]
        base[1].mul_(x)
        base.t()[2, 1:] = x[:2].sin()
        base.diagonal().exp_()
        return column * 2, base

    assert torch.autograd.gradcheck(rewrite, x / 3) and torch.autograd.gradgradcheck(rewrite, x / 3)


def test_writes_that_would_spoil_a_gradient_are_refused(x):
    for leaf in (x, x[:1]):
        with pytest.raises(RuntimeError, match="leaf"):
            leaf.add_(1)
    y = x.exp()
    y.detach()[0] = 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


class Cube(Function):
    @staticmethod
    def forward(ctx, x, scale=1):
        ctx.save_for_backward(x)
        ctx.scale = scale
        return x**3 * scale

    @staticmethod
    def backward(ctx, g):
        return g * 3 * ctx.saved_tensors[0] ** 2 * ctx.scale, None


class CubeWithSetup(Cube):
    @staticmethod
    def forward(x, scale=1):
        return x**3 * scale

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0])
        ctx.scale = inputs[1]


@pytest.mark.parametrize("cube", [Cube, CubeWithSetup])
def test_a_function_has_first_and_second_derivatives(cube, x):
    y = cube.apply(x, 2)
    (first,) = grad(y.sum(), x, create_graph=True)
    assert (y.tolist(), first.tolist(), grad(first.sum(), x)[0].tolist()) == ([2, 16, 54], [6, 24, 54], [12, 24, 36])
    assert y.grad_fn.name() == f"{cube.__name__}Backward" and y.grad_fn.scale == 2


def function(forward, backward):
    return type("Custom", (Function,), {"forward": staticmethod(forward), "backward": staticmethod(backward)}).apply


@pytest.mark.parametrize("materialize", [True, False])
def test_a_function_with_several_outputs(materialize, x):
    def forward(ctx, x, constant):
        sign = x.sign()
        ctx.mark_non_differentiable(sign)
        ctx.set_materialize_grads(materialize)
        return x * 2, x * 3, sign, "note"

    def backward(ctx, double, triple, *_):
        assert ctx.needs_input_grad == (True, False) and (triple is not None) == materialize
        return double * 2, None

    double, _, sign, note = function(forward, backward)(x, x.detach())
    assert grad(double.sum(), x)[0].tolist() == [2, 2, 2] and not sign.requires_grad and note == "note"


def test_a_function_may_write_or_return_its_input(x):
    def double(ctx, y):
        ctx.mark_dirty(y)
        return y.mul_(2)

    y = x.clone()
    function(double, lambda ctx, g: g * 2)(y[1:])
    assert grad(function(lambda ctx, y: y, lambda ctx, g: -g)(y).sum(), x)[0].tolist() == [-1, -2, -2]


@pytest.mark.parametrize("backward", [lambda ctx, g: (g, g), lambda ctx, g: g[:2]])
def test_wrong_gradients_of_a_function_are_refused(backward, x):
    with pytest.raises(RuntimeError, match="gradient"):
        function(lambda ctx, x: x * 1, backward)(x).sum().backward()


def test_once_differentiable_refuses_a_second_derivative(x):
    y = function(lambda ctx, x: x * 2, once_differentiable(lambda ctx, g: g * 2))(x)
    (first,) = grad((y * y).sum(), x, create_graph=True)
    assert first.tolist() == [8, 16, 24]
    with pytest.raises(RuntimeError, match="twice"):
        first.sum().backward()


def test_a_function_that_saves_its_result_is_freed_without_the_collector(x):
    class Marker:
        pass

    def forward(ctx, x, marker):
        ctx.marker, y = marker, x.exp()
        ctx.save_for_backward(y)
        return y

    marker = Marker()
    watch = weakref.ref(marker)
    gc.disable()
    try:
        y = function(forward, None)(x, marker)
        del marker, y
        assert watch() is None
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore")
def test_anomaly_detection_finds_a_nan(x):
    with torch.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="(?i)nan") as caught:
        assert torch.is_anomaly_enabled()
        ((x - 1).sqrt() * 0).sum().backward()
    assert "(x - 1).sqrt()" in str(caught.value) or "tallow" not in torch.__version__  # PyTorch warns of the line
    with torch.autograd.set_detect_anomaly(True, check_nan=False):
        assert grad(((x - 1).sqrt() * 0).sum(), x)[0][0].isnan()
    assert not torch.is_anomaly_enabled()


def test_a_gradient_comes_back_from_another_device(device):
    x = torch.arange(3.0, requires_grad=True)
    (x.to(device, torch.float64).square().cpu() * 2).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype, x.grad.device.type) == ([0, 4, 8], torch.float32, "cpu")
    torch.zeros(2, 3, device=device).copy_(x).sum().backward()
    assert x.grad.tolist() == [2, 6, 10]
