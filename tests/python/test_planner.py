"""What shares a launch. Each program is also compared with a formula, and bit for bit with itself unfused."""

import contextlib
import itertools
import math
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.tallow_only


@contextlib.contextmanager
def unfused():
    from tallow._core import settings

    torch._C._set_setting(settings.FUSE, False)
    try:
        yield
    finally:
        torch._C._set_setting(settings.FUSE, True)


def launches(device, work):
    """How many `work` takes, and its result."""
    torch._C._synchronize(device)
    before = torch._C._launch_count(device)
    result = work()
    torch._C._synchronize(device)
    return torch._C._launch_count(device) - before, result


def normal(device, *shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(device, dtype)


def softmax(x):
    e = (x - x.max(-1, keepdim=True).values).exp()
    return e / e.sum(-1, keepdim=True)


def rms_norm(x):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def centre_in_place(x):
    x = x.clone()
    x -= x.mean(-1, keepdim=True)
    return x.mul_(x.amax(-1, keepdim=True))


def standardised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def centred(x):
    return x - x.mean(-1, keepdims=True)


ROWS = {
    "layer norm": (lambda x: F.layer_norm(x, x.shape[-1:]), standardised),
    "rms norm": (rms_norm, lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)),
    "softmax": (softmax, lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
    "in place": (centre_in_place, lambda x: centred(x) * centred(x).max(-1, keepdims=True)),
}


def check(device, function, formula, x, most_launches):
    count, got = launches(device, lambda: function(x))
    with unfused():
        assert torch.equal(got, function(x))
    tolerance = 2e-5 if x.dtype == torch.float32 else 4e-2
    np.testing.assert_allclose(got.double().cpu(), formula(x.double().cpu().numpy()), tolerance, tolerance)
    assert count <= most_launches


@pytest.mark.parametrize("shape", [(1, 4096), (3, 7, 33), (300, 768), (5000, 16), (9, 5001), (140, 8200)], ids=str)
@pytest.mark.parametrize("name", ROWS)
def test_a_row_goes_through_all_its_phases_in_one_launch(device, name, shape):
    check(device, *ROWS[name], normal(device, *shape), 1)


@pytest.mark.parametrize("name", ["layer norm", "rms norm", "softmax"])
def test_phases_of_16_bit_rows(device, name):
    check(device, *ROWS[name], normal(device, 70, 520, dtype=torch.bfloat16), 1)


@pytest.mark.parametrize("name", ROWS)
def test_rows_too_long_for_phases_take_their_turns(device, name):
    check(device, *ROWS[name], normal(device, 2, 150_000), 3)


def test_a_map_that_reads_other_rows_is_no_phase(device):
    x = normal(device, 300, 300)
    check(device, lambda x: x - x.sum(1) - x.sum(1, keepdim=True), lambda x: x - x.sum(1) - x.sum(1)[:, None], x / 9, 2)
    check(device, lambda x: (y := x * 2).t() + y.amax(1, keepdim=True), lambda x: 2 * x.T + 2 * x.max(1)[:, None], x, 2)


VIEWS = {
    "dense": (lambda x: ((x + 1).view(-1) * 2).view(8, 30) - 3, lambda x: ((x + 1) * 2 - 3).reshape(8, 30)),
    "permuted": (lambda x: ((x + 1).permute(2, 0, 1) * 2).exp(), lambda x: np.exp((x + 1).transpose(2, 0, 1) * 2)),
    "broadcasts that cross": (
        lambda x: ((x + x[0, 0]).view(4, 2, 30) * x.view(4, 2, 30)[:, :, :1]).view(240).neg(),
        lambda x: -((x + x[0, 0]).reshape(4, 2, 30) * x.reshape(4, 2, 30)[:, :, :1]).reshape(240),
    ),
    "into a reduce": (
        lambda x: (x + x[0, 0]).view(4, 60).sum(1) * 2,
        lambda x: (x + x[0, 0]).reshape(4, 60).sum(1) * 2,
    ),
    "out of a reduce": (
        lambda x: x.view(24, 10).sum(1).view(4, 6) * x[0, :, 0],
        lambda x: x.sum(2) * x[0, :, 0],
    ),
    "interleaved lanes": (
        lambda x: (y := torch.stack([x + 1, x * 2], -1))[..., 0] * y[..., 1],
        lambda x: (x + 1) * x * 2,
    ),
}


@pytest.mark.parametrize("name", VIEWS)
def test_views_between_maps_cut_no_kernel(device, name):
    check(device, *VIEWS[name], normal(device, 4, 6, 10), 1)


def test_shapes_with_no_common_factors_take_two_launches(device):
    x = normal(device, 4, 6)
    check(device, lambda x: (x + x[0]).view(6, 4) * x[:, 0], lambda x: (x + x[0]).reshape(6, 4) * x[:, 0], x, 2)


def test_the_gradient_of_layer_norm_takes_two_launches(device):
    x, weight, bias = (normal(device, *shape).requires_grad_() for shape in [(64, 200), (200,), (200,)])
    y, seed = F.layer_norm(x, (200,), weight, bias), normal(device, 64, 200).flip(0)
    count, _ = launches(device, lambda: y.backward(seed))
    values, w, g = (t.detach().double().cpu().numpy() for t in (x, weight, seed))
    z = standardised(values)
    slopes = (centred(g * w) - z * (g * w * z).mean(-1, keepdims=True)) / values.std(-1, keepdims=True)
    for leaf, want in [(x, slopes), (weight, (g * z).sum(0)), (bias, g.sum(0))]:
        np.testing.assert_allclose(leaf.grad.cpu(), want, 1e-3, 1e-4)
    assert count <= 2


def test_the_gradient_of_a_bias_rides_with_the_map_before_it(device):
    x, weight, bias = normal(device, 4, 50, 24), normal(device, 64, 24).requires_grad_(), normal(device, 64)
    y, seed = F.linear(x, weight, bias.requires_grad_()).relu(), normal(device, 4, 50, 64)
    count, _ = launches(device, lambda: y.backward(seed))
    want = (seed.cpu().numpy() * (y.detach().cpu().numpy() > 0)).sum((0, 1))
    np.testing.assert_allclose(bias.grad.cpu(), want, 1e-4, 1e-4)
    assert count == 2


def test_another_map_does_not_part_a_row_from_its_next_phase(device):
    def work(x):
        total = x.sum(1, keepdim=True)
        other = x[:5].exp()
        return other @ (x / total).T

    check(device, work, lambda x: np.exp(x[:5]) @ (x / x.sum(1, keepdims=True)).T, normal(device, 90, 40).abs(), 3)


def test_group_norm_of_a_hidden_image_fuses_with_what_follows(device):
    x = F.conv2d(normal(device, 2, 3, 12, 12), normal(device, 24, 3, 3, 3))
    count, got = launches(device, lambda: F.silu(F.group_norm(x, 4)))
    z = standardised(x.double().cpu().numpy().reshape(2, 4, -1)).reshape(x.shape)
    np.testing.assert_allclose(got.cpu(), z / (1 + np.exp(-z)), 1e-4, 1e-4)
    assert count <= 5


def test_a_large_gather_of_rows_reads_the_table_as_it_was_and_checks_its_indices(device):
    table, indices = normal(device, 50, 64), torch.arange(5000, device=device) % 50
    want = table.cpu().numpy()[np.arange(5000) % 50] * 2
    rows = table[indices]
    table.zero_(), indices.add_(1)
    np.testing.assert_array_equal((rows * 2).cpu(), want)
    with pytest.raises(IndexError, match="50"):
        (table[indices] * 2).sum().item()


def parameters(device):
    made = [normal(device, 3 + i * 7, 2 + (i % 5) ** 5).requires_grad_() for i in range(50)]
    for i, p in enumerate(made):
        p.grad = p.detach().cos() + i
    return made


def test_adamw_over_a_list(device):
    def two_steps(params):
        optimizer = torch.optim.AdamW(params, 0.1)
        optimizer.step()
        return launches(device, optimizer.step)[0]

    fused, plain, start = parameters(device), parameters(device), parameters(device)
    assert two_steps(fused) <= 4
    with unfused():
        two_steps(plain)
    assert all(map(torch.equal, fused, plain))
    for p, old in zip(fused, start):  # with a steady gradient each step is the rate times its sign
        want = old.detach() * 0.999**2 - 0.1 * 1.999 * old.grad / (old.grad.abs() + 1e-8)
        torch.testing.assert_close(p.detach(), want, atol=1e-4, rtol=1e-4)


def test_clipping_over_a_list(device):
    fused, plain = parameters(device), parameters(device)
    before = [p.grad.double().cpu().numpy() for p in fused]
    count, total = launches(device, lambda: torch.nn.utils.clip_grad_norm_(fused, 1.0))
    with unfused():
        assert torch.equal(total, torch.nn.utils.clip_grad_norm_(plain, 1.0))
    assert all(torch.equal(a.grad, b.grad) for a, b in zip(fused, plain))
    norm = np.sqrt(sum((grad**2).sum() for grad in before))
    for p, grad in zip(fused, before):
        np.testing.assert_allclose(p.grad.cpu(), grad / norm, 1e-5)
    assert count <= 4


def test_items_of_a_list_that_overlap_keep_their_order(device):
    x = torch.zeros(40, device=device)
    for start in range(0, 30, 3):
        x[start : start + 10].mul_(2).add_(1)
    want = np.zeros(40)
    for start in range(0, 30, 3):
        want[start : start + 10] = want[start : start + 10] * 2 + 1
    assert x.tolist() == want.tolist()


def test_a_product_that_nobody_reads_is_dropped_unless_it_could_be_timed(device):
    small, large = normal(device, 64, 64), normal(device, 600, 600)
    assert launches(device, lambda: (small @ small).shape)[0] == 0
    assert launches(device, lambda: (large @ large).shape)[0] == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("addend", [(200, 96), (96,)], ids=["matrix", "bias"])
def test_a_sum_is_the_epilogue_of_a_product(device, addend, dtype):
    a, b, c = (normal(device, *shape, dtype=dtype) for shape in [(200, 48), (48, 96), addend])
    count, got = launches(device, lambda: a @ b + c)
    tolerance = 1e-4 if dtype == torch.float32 else 0.1
    a, b, c = (t.double().cpu().numpy() for t in (a, b, c))
    np.testing.assert_allclose(got.double().cpu(), a @ b + c, tolerance, tolerance)
    assert count == 1


def test_any_map_is_an_epilogue_on_the_cpu():
    x, weight, bias = normal("cpu", 300, 40), normal("cpu", 700, 40), normal("cpu", 700)
    count, got = launches("cpu", lambda: F.gelu(F.linear(x, weight, bias)) * bias)
    with unfused():
        assert count == 1 and torch.equal(got, F.gelu(F.linear(x, weight, bias)) * bias)


def test_an_epilogue_does_not_write_over_a_factor(device):
    x, weight = normal(device, 300, 128), normal(device, 128, 128)
    want = x.cpu().numpy() + x.cpu().numpy() @ weight.cpu().numpy()
    x += x @ weight
    np.testing.assert_allclose(x.cpu(), want, 1e-4, 1e-4)


def random_step(draw, values):
    """One more value, or a write over an old one. All have 360 elements, in any shape and order."""

    def reshaped(x):
        factors = draw.sample([2, 2, 2, 3, 3, 5], 6)
        cuts = [0, *sorted(draw.sample(range(1, 6), draw.randrange(4))), 6]
        return x.reshape([math.prod(factors[a:b]) for a, b in itertools.pairwise(cuts)])

    x, y = draw.choice(values), draw.choice(values)
    dim, reduce = draw.randrange(-x.ndim, x.ndim), draw.choice([torch.sum, torch.amax, torch.mean])
    return draw.choice([
        lambda: reshaped(x),
        lambda: x.permute(draw.sample(range(x.ndim), x.ndim)),
        lambda: (x + y.reshape(x.shape)).sin(),
        lambda: x - reduce(x.cos(), -1, True),
        lambda: x * reduce(y.reshape(x.shape), dim, True).tanh(),
        lambda: x + x.argmax(dim, True).reshape(-1).remainder(3).sum(),
        lambda: x.sub_(reduce(x, dim, True).cos()),
        lambda: x.mul_(0.5),
        lambda: x * y.reshape(x.shape).narrow(dim, 0, 1).cos(),
        lambda: torch.stack([x, -x], -1).narrow(-1, draw.randrange(2), 1).squeeze(-1).cos(),
    ])()  # fmt: skip


def test_random_programs_of_views_give_the_same_bits_unfused(device):
    def run(seed):
        draw, values = random.Random(seed), [normal(device, 360), normal(device, 12, 30)]
        for _ in range(14):
            values.append(random_step(draw, values))
            if len(values) > 3:
                del values[draw.randrange(len(values) - 1)]
        return [value.tolist() for value in values]

    for seed in range(1500 if device == "cpu" else 25):
        with unfused():
            want = run(seed)
        assert run(seed) == want, seed
