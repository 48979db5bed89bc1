"""Forward mode, vmap and the functions of `func`, against finite differences, loops and formulas."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from op_table import all_ops
from torch import func, nn
from torch.autograd import forward_ad

OPS = all_ops()
close = torch.testing.assert_close


def several(results):
    return tuple(results) if isinstance(results, (tuple, list)) else (results,)


def draw(op, device, *batch):
    rng = np.random.default_rng(0)
    return tuple(torch.tensor(rng.uniform(*op.domain, (*batch, *shape)), device=device) for shape in op.shapes)


def normal(*shape, device):
    return torch.randn(shape, dtype=torch.float64, device=device)


def looped(function, *batches):
    return [torch.stack(each) for each in zip(*(several(function(*row)) for row in zip(*batches)))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", [op for op in OPS if op.differentiable], ids=lambda op: op.name)
def test_every_tangent_agrees_with_finite_differences(op, device):
    def floats(*inputs):
        return tuple(y for y in several(op.call(*[x.clone() for x in inputs])) if y.is_floating_point())

    inputs = draw(op, device)
    tangents = tuple(map(torch.randn_like, inputs))
    ahead, behind = (floats(*(x + step * t for x, t in zip(inputs, tangents))) for step in (1e-6, -1e-6))
    for found, a, b in zip(func.jvp(floats, inputs, tangents)[1], ahead, behind, strict=True):
        close(found, (a - b) / 2e-6, rtol=1e-5, atol=1e-6, equal_nan=True)


@pytest.mark.tallow_only
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
def test_every_op_under_vmap_equals_a_loop_or_refuses(op, device):
    def with_gradients(*inputs):
        results, pull_back = func.vjp(lambda *xs: [y for y in plain(*xs) if y.is_floating_point()], *inputs)
        return pull_back([y.cos() for y in results])

    def plain(*inputs):
        return several(op.call(*[x.clone() for x in inputs]))

    batches = draw(op, device, 3)
    try:
        found = torch.vmap(plain)(*batches)
    except RuntimeError as error:
        assert "vmap" in str(error) and op.name.split()[0] in REFUSED.split()
        return
    close(list(found), looped(plain, *batches), equal_nan=True)
    if op.differentiable:
        for shared in range(-1, len(batches) if len(batches) > 1 else 0):  # none, and then each input in turn
            dims = tuple(None if i == shared else 0 for i in range(len(batches)))
            given = [x[0] if dim is None else x for x, dim in zip(batches, dims)]
            want = looped(with_gradients, *(x.expand_as(batch) for x, batch in zip(given, batches)))
            close(list(torch.vmap(with_gradients, dims)(*given)), want, equal_nan=True)


# They draw numbers, or their course or the shape of their results depends on values.
REFUSED = """
    argwhere bincount fractional_max_pool2d histogramdd masked_select nonzero nonzero_static unique unique_consecutive
"""


def test_derivatives_nest_in_any_order(device):
    def cubic(x):
        return (x[0] * x[1] ** 2 + x[2].sin() * x[0]).sum()

    x = normal(3, device=device)
    a, b, c = x.tolist()
    want = x.new_tensor([[0, 2 * b, np.cos(c)], [2 * b, 2 * a, 0], [np.cos(c), 0, -a * np.sin(c)]])
    for outer in (func.jacrev, func.jacfwd):
        for inner in (func.jacrev, func.jacfwd, func.grad):
            close(found := outer(inner(cubic))(x), want)
            assert not found.requires_grad
    close(func.hessian(cubic)(x), want)
    close(func.jacrev(func.grad(cubic), chunk_size=2)(x), want)
    close(torch.autograd.functional.hessian(cubic, x, vectorize=True), want)
    close(torch.vmap(func.hessian(cubic))(torch.stack([x, x])), torch.stack([want, want]))
    close(func.grad(func.grad(func.grad(torch.sin)))(x[0]), -x[0].cos())


def test_two_levels_do_not_confuse_their_tangents(device):
    one = torch.ones((), device=device)

    def forward(function, at):
        return func.jvp(function, (at,), (one,))[1]

    def backward(function, at):
        return func.grad(function)(at)

    for outer in (forward, backward):
        for inner in (forward, backward):
            assert outer(lambda x, inner=inner: x * inner(lambda y: x + y, one), one) == 1
            assert outer(lambda x, inner=inner: x * inner(lambda y: x * y, one), one * 3) == 6


def test_a_gradient_has_a_history_only_for_what_lies_outside(device):
    w, x = normal(4, device=device).requires_grad_(), normal(4, device=device)
    gradient, (value, aux) = func.grad_and_value(lambda x: ((w * x * x).sum(), x * 2), has_aux=True)(x)
    assert (gradient.requires_grad, value.requires_grad, aux.requires_grad) == (True, True, False)
    gradient.sum().backward()
    close(w.grad, 2 * x)
    with torch.no_grad():
        close(gradient := func.grad(lambda w: (w * w).sum())(w), 2 * w)
    assert not gradient.requires_grad


def test_per_sample_gradients_of_a_convolutional_network(device):
    net = nn.Sequential(
        nn.Conv2d(2, 6, 3, padding=1), nn.GroupNorm(2, 6), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 4, 3, groups=2)
    )
    net = net.extend([nn.Flatten(), nn.Linear(16, 5)]).to(device, torch.float64)
    images, labels = normal(7, 2, 8, 8, device=device), torch.randint(5, (7,), device=device)

    def loss(weights, image, label):
        return F.cross_entropy(func.functional_call(net, weights, image[None]), label[None])

    weights = dict(net.named_parameters())
    want = looped(lambda *sample: torch.autograd.grad(loss(weights, *sample), list(weights.values())), images, labels)
    detached = {name: weight.detach() for name, weight in weights.items()}
    for chunk in (None, 3):
        found = torch.vmap(func.grad(loss), (None, 0, 0), chunk_size=chunk)(detached, images, labels)
        close(list(found.values()), want)


def test_an_ensemble_trains_through_vmap(device):
    nets = [nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh()).to(device, torch.float64) for _ in range(3)]
    x, (weights, buffers) = normal(5, 3, device=device).requires_grad_(), func.stack_module_state(nets)
    torch.vmap(lambda *state: func.functional_call(nets[0], state, x))(weights, buffers).pow(3).sum().backward()
    shared, x.grad = x.grad, None
    sum(net(x).pow(3).sum() for net in nets).backward()
    close(shared, x.grad)
    close(weights["0.weight"].grad, torch.stack([net[0].weight.grad for net in nets]))
    close(buffers["1.running_var"], torch.stack([net[1].running_var for net in nets]))


def test_vmap_takes_dims_and_nests(device):
    a, b = normal(2, 3, 4, device=device), normal(5, 4, device=device)
    close(torch.vmap(torch.vmap(torch.mv, (None, 0)), (1, None), -1)(a, b), torch.einsum("ijk,lk->lij", a, b))
    found = torch.vmap(lambda d, k=1: {"y": d["x"] * k, "k": k}, out_dims={"y": 1, "k": None})({"x": b}, k=2)
    close(found, {"y": 2 * b.T, "k": 2})
    assert torch.vmap(torch.sum)(b[:0]).shape == (0,)
    with pytest.raises(ValueError, match="same size"):
        torch.vmap(torch.add)(a, b)


def test_signals_of_odd_length_under_two_levels(device):
    a, b = normal(3, 5, device=device), normal(3, 5, device=device)

    def convolved(x, y):
        return torch.fft.irfft(torch.fft.rfft(x) * torch.fft.rfft(y), 5)

    want = np.fft.irfft(np.fft.rfft(a.cpu())[None] * np.fft.rfft(b.cpu())[:, None], 5)
    close(torch.vmap(torch.vmap(convolved, (0, None)), (None, 0))(a, b), a.new_tensor(want))


def test_vmap_writes_and_refuses(device):
    x = normal(3, 4, device=device)
    before, shared = x.clone(), x[0].clone()
    torch.vmap(lambda row: row.mul_(2))(x)
    close(x, 2 * before)
    for bad in (lambda row: shared.add_(row), lambda row: row * row[0].item(), lambda row: row if row[0] > 0 else -row):
        with pytest.raises(RuntimeError, match="vmap"):
            torch.vmap(bad)(x)
    close(shared, before[0])


@pytest.mark.parametrize("chunk", [None, 2])
def test_randomness_under_vmap(chunk, device):
    x = torch.ones(4, 64, device=device)
    for noisy in (F.dropout, lambda row: row + torch.randn(64, device=device)):
        assert len(torch.vmap(noisy, randomness="same", chunk_size=chunk)(x).unique(dim=0)) == 1
        assert len(torch.vmap(noisy, randomness="different", chunk_size=chunk)(x).unique(dim=0)) == 4
        with pytest.raises(RuntimeError, match="randomness"):
            torch.vmap(noisy)(x)


class Scaled(torch.autograd.Function):
    """w exp(x), by NumPy."""

    @staticmethod
    def forward(x, w):
        return x.new_tensor(np.exp(x.detach().cpu().numpy()) * w.detach().cpu().numpy())

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0], output)
        ctx.save_for_forward(inputs[0], output)

    @staticmethod
    def backward(ctx, g):
        x, y = ctx.saved_tensors
        return g * y, g * x.exp()

    @staticmethod
    def jvp(ctx, dx, dw):
        x, y = ctx.saved_tensors
        return dx * y + dw * x.exp()

    @staticmethod
    def vmap(info, in_dims, x, w):
        return Scaled.apply(x, w), 0


def test_a_function_brings_its_own_rules(device):
    xs, w = normal(3, 4, device=device), normal(4, device=device)
    for transform in (func.jacrev, func.jacfwd):
        close(torch.vmap(transform(Scaled.apply, 1), (0, None))(xs, w), xs.exp().diag_embed())
        close(transform(func.grad(lambda x: Scaled.apply(x, w).sum()))(xs[0]), (w * xs[0].exp()).diag())
    close(func.grad(lambda w: torch.vmap(Scaled.apply, (0, None))(xs, w).sum())(w), xs.exp().sum(0))


def test_duals_follow_views_and_writes(device):
    x, t = normal(4, device=device), normal(4, device=device)
    with forward_ad.dual_level(), torch.no_grad():
        dual, canvas = forward_ad.make_dual(x, t), x.new_zeros(2, 4)
        row = canvas[1]
        canvas[1, 1:] = dual[1:] ** 2
        canvas.mul_(3)
        assert not canvas.requires_grad and forward_ad.unpack_dual(dual.detach()).tangent is None
        close(forward_ad.unpack_dual(row).tangent, F.pad(6 * x[1:] * t[1:], (1, 0)))
    assert forward_ad.unpack_dual(row).tangent is None
    close(func.linearize(torch.sin, x)[1](t), x.cos() * t)


def test_a_batch_of_seeds(device):
    x, unused = normal(3, device=device).requires_grad_(), normal(1, device=device).requires_grad_()
    seeds = torch.eye(3).to(x)
    found = torch.autograd.grad(x.exp(), [x, unused], seeds, is_grads_batched=True, allow_unused=True)
    close(found, (x.exp().diag(), None))


def test_gradcheck_finds_each_kind_of_fault(device):
    class Slanted(Scaled):
        @staticmethod
        def jvp(ctx, dx, dw):
            return dx

    calls, inputs = [], [normal(30, device=device).requires_grad_() for _ in range(2)]
    assert torch.autograd.gradcheck(lambda *xs: calls.append(1) or Slanted.apply(*xs), inputs, fast_mode=True)
    assert len(calls) < 20
    assert torch.autograd.gradcheck(Scaled.apply, inputs, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(Scaled.apply, inputs, check_fwd_over_rev=True, fast_mode=True)
    assert not torch.autograd.gradcheck(Slanted.apply, inputs, check_forward_ad=True, raise_exception=False)
    assert not torch.autograd.gradcheck(lambda x, w: x * w.detach(), inputs, fast_mode=True, raise_exception=False)


@pytest.mark.tallow_only
@pytest.mark.parametrize("make, shapes", [
    (lambda: nn.LSTM(5, 6, 2, bidirectional=True), [(9, 2, 5)]),
    (lambda: nn.GRU(5, 6), [(9, 2, 5)]),
    (lambda: nn.MultiheadAttention(32, 2, batch_first=True), [(2, 40, 32)] * 3),
    (lambda: nn.TransformerEncoderLayer(32, 2, 16, 0.0, batch_first=True), [(2, 40, 32)]),
    (lambda: nn.Sequential(nn.Conv2d(32, 32, 3), nn.GroupNorm(4, 32), nn.ConvTranspose2d(32, 4, 2)), [(2, 32, 9, 9)]),
])  # fmt: skip
def test_layers_with_fast_paths_under_each_transform(make, shapes):
    """In float32, at sizes where a loop is replayed, attention is fused or a layout is hidden."""
    nets, inputs = [make() for _ in range(2)], [torch.randn(2, *shape) for shape in shapes]
    stacked = {name: weight.detach() for name, weight in func.stack_module_state(nets)[0].items()}
    each = [{name: weight[i] for name, weight in stacked.items()} for i in range(2)]
    first = [x[0] for x in inputs]

    def loss(weights, *xs):
        return several(func.functional_call(nets[0], weights, xs))[0].sin().mean()

    def check(found, want):
        close(found, {name: torch.stack([one[name] for one in want]) for name in found}, rtol=1e-3, atol=1e-5)

    gradient = func.grad(loss)
    check(torch.vmap(lambda w: gradient(w, *first))(stacked), [gradient(w, *first) for w in each])
    check(torch.vmap(lambda *xs: gradient(each[0], *xs))(*inputs), [gradient(each[0], *xs) for xs in zip(*inputs)])
    slope = sum((g * each[1][name]).sum() for name, g in gradient(each[0], *first).items())
    close(func.jvp(lambda w: loss(w, *first), (each[0],), (each[1],))[1], slope, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("chunk_size", [1, 2, None])
def test_a_jacobian_is_the_same_in_any_chunks(device, chunk_size, in_place):
    x = torch.tensor([1.0, 2, 3], device=device)
    slopes = torch.func.jacrev(lambda x: (x * x, x.sum()), chunk_size=chunk_size, _preallocate_and_copy=in_place)(x)
    assert [each.tolist() for each in slopes] == [[[2, 0, 0], [0, 4, 0], [0, 0, 6]], [1, 1, 1]]


def test_a_pull_back_from_no_grad_can_be_differentiated(device):
    x = torch.tensor(3.0, device=device, requires_grad=True)
    with torch.no_grad():
        y, pull_back = torch.func.vjp(lambda x: x**3, x)
    assert not y.requires_grad and torch.autograd.grad(pull_back(torch.ones_like(x)), x)[0] == 18


def test_a_mapped_tensor_prints_all_that_it_stands_for(device):
    shown = []
    torch.vmap(lambda row: shown.append(repr(row)) or row)(torch.tensor([[1, 2], [3, 4]], device=device))
    assert shown[0].startswith("BatchedTensor(") and "[[1, 2],\n" in shown[0] and "[3, 4]]" in shown[0]


def test_functionalize_keeps_results_and_writes(device):
    x = torch.ones(2, device=device)
    first = torch.func.functionalize(lambda x: x.mul_(3)[0], remove="mutations_and_views")(x)
    x += 1
    assert (first.item(), x.tolist()) == (3, [4, 4])


@pytest.mark.tallow_only
@pytest.mark.parametrize("trace", [lambda f: torch.jit.trace(f, torch.ones(1)), lambda f: torch.fx.symbolic_trace(f)])
def test_functionalize_refuses_to_be_traced(trace):
    with pytest.raises(NotImplementedError, match="functionalize"):
        trace(lambda x: torch.func.functionalize(torch.relu_)(x))
