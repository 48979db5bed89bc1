"""What is built over the engine: Jacobians, gradcheck, checkpoints and autocast."""

import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import functional, gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint, checkpoint_sequential


@pytest.fixture
def x(device):
    return torch.tensor([1.0, 2.0], dtype=torch.float64, device=device)


def test_jacobians_and_their_products(x):
    def f(x):
        return torch.stack([x[0] * x[1], x[1] ** 2, x[0]])

    jacobian = x.new_tensor([[2, 1], [0, 4], [1, 0]])
    assert_close(functional.jacobian(f, x), jacobian)
    assert_close(functional.jvp(f, x, x), (f(x), jacobian @ x))
    assert_close(functional.vjp(f, x, f(x)), (f(x), f(x) @ jacobian))
    blocks = functional.jacobian(lambda a, b: (a * b, b.sum()), (x, x + 1))
    assert_close(blocks, (((x + 1).diag(), x.diag()), (x * 0, x * 0 + 1)))
    with pytest.raises(RuntimeError, match="strict"):
        functional.jacobian(lambda a, b: a * 2, (x, x), strict=True)


def test_hessians_and_their_products(x):
    def f(x):
        return x[0] ** 3 * x[1]

    hessian = x.new_tensor([[12, 3], [3, 0]])
    assert_close(functional.hessian(f, x), hessian)
    assert_close([functional.hvp(f, x, x), functional.vhp(f, x, x)], [(f(x), hessian @ x)] * 2)
    functional.hessian(f, x.requires_grad_(), create_graph=True).sum().backward()
    assert x.grad.tolist() == [24, 6]


def test_gradcheck_tells_right_from_wrong(x):
    x.requires_grad_()
    assert gradcheck(lambda x, power: (x**power, x[:1], x.argmax()), (x, 3)) and gradgradcheck(torch.sin, [x])
    assert not gradcheck(lambda x: x * x.detach(), x, raise_exception=False)
    assert not gradgradcheck(lambda x: x * x * x.detach(), x, raise_exception=False)
    with pytest.raises(RuntimeError, match="Jacobian mismatch"):
        gradcheck(lambda x: x + x.detach(), x)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize("reentrant", [True, False])
@pytest.mark.parametrize("mixed", [False, True])
def test_checkpoints_give_the_same_gradients_and_random_stream(reentrant, mixed, device):
    def gradients(run):
        torch.manual_seed(0)
        model = nn.Sequential(*(m for _ in range(3) for m in (nn.Linear(8, 8), nn.Dropout(), nn.Tanh()))).to(device)
        x = torch.randn(4, 8, device=device, requires_grad=True)
        with torch.autocast(device, enabled=mixed):
            y = run(model, x)
        y.sum().backward()
        return [x.grad, *(weight.grad for weight in model.parameters()), torch.rand(2, device=device)]

    plain = gradients(lambda model, x: model(x))
    assert_close(gradients(lambda model, x: checkpoint(model, x, use_reentrant=reentrant)), plain)
    assert_close(gradients(lambda model, x: checkpoint_sequential(model, 3, x, use_reentrant=reentrant)), plain)


def test_a_checkpoint_keeps_no_intermediate_and_runs_once_more(x):
    inner = []

    def block(x, *, scale):
        y = x.sin()
        inner.append(weakref.ref(y))
        return {"out": y.exp() * scale}

    y = checkpoint(block, x.requires_grad_(), scale=2, use_reentrant=False)["out"]
    assert inner[0]() is None
    assert_close(torch.autograd.grad(y.sum(), x)[0], y * x.cos())
    assert len(inner) == 2


def test_a_checkpoint_nests_and_has_second_derivatives(x):
    def nested(x):
        return checkpoint(lambda x: checkpoint(torch.sin, x * x, use_reentrant=False).exp(), x, use_reentrant=False)

    assert gradgradcheck(nested, x.requires_grad_())


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_checkpoint_notices_that_its_input_was_written(reentrant, x):
    y = x.requires_grad_() * 1
    z = checkpoint(torch.sin, y, use_reentrant=reentrant)
    y.add_(1)
    with pytest.raises(RuntimeError, match="inplace"):
        z.sum().backward()


def test_a_reentrant_checkpoint_refuses_grad(x):
    weight = x.clone().requires_grad_()
    y = checkpoint(lambda x: x * weight, x.requires_grad_(), use_reentrant=True)
    with pytest.raises(RuntimeError, match="use_reentrant"):
        torch.autograd.grad(y.sum(), x)
    assert weight.grad is None


@pytest.mark.parametrize("low", [torch.bfloat16, torch.float16])
def test_autocast_lowers_products_and_keeps_losses_wide(low, device):
    x = torch.ones(2, 2, device=device, requires_grad=True)
    with torch.autocast(device, low):
        y = x @ x
        lowered = [y, F.linear(x, y), F.conv1d(x[None], x[..., None]), y.relu(), torch.einsum("ij,jk", x, x)]
        wide = [y + x, F.mse_loss(y, x), F.cross_entropy(y, x), torch.cat([x, y])]
        assert (x.double() @ x.double()).dtype == torch.float64 and torch.get_autocast_dtype(device) == low
        with torch.autocast(device, enabled=False):
            wide.append(x @ x)
        assert torch.is_autocast_enabled(device)
    assert {t.dtype for t in lowered} == {low} and {t.dtype for t in [*wide, x @ x]} == {torch.float32}
    y.sum().backward()
    assert_close(x.grad, torch.full_like(x, 4))


@pytest.mark.parametrize("cast", [None, torch.float32])
def test_a_functions_backward_gets_the_autocast_of_its_forward(cast, device):
    seen = []

    class Noted(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type=device, cast_inputs=cast)
        def forward(ctx, x):
            seen.append((x @ x).dtype)
            return x * 1

        @staticmethod
        @torch.amp.custom_bwd(device_type=device)
        def backward(ctx, g):
            seen.append((g.float() @ g.float()).dtype)
            return g

    x = torch.ones(2, 2, device=device, requires_grad=True)
    torch.autocast(device, torch.bfloat16)(lambda: Noted.apply(x @ x))().sum().backward()
    assert seen == [cast or torch.bfloat16] * 2


def test_a_lazy_property_has_a_graph_even_if_first_read_without_one():
    logits = torch.zeros(2, requires_grad=True)
    coin = torch.distributions.Bernoulli(logits=logits)
    with torch.no_grad():
        assert coin.probs.tolist() == [0.5, 0.5]
    assert torch.autograd.grad(coin.probs.sum(), logits)[0].tolist() == [0.25, 0.25]
