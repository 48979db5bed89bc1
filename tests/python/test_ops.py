"""Every op of the table against NumPy and against finite differences."""

import numpy as np
import pytest
import torch
from op_table import all_ops

OPS = all_ops()
every_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)


def draw(op, shapes):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.uniform(*op.domain, shape)) for shape in shapes]


def several(results):
    return list(results) if isinstance(results, (tuple, list)) else [results]


def check_values(op, arrays, tensors):
    with np.errstate(all="ignore"):
        expected = several(op.reference(*arrays))
    for got, want in zip(several(op.call(*tensors)), expected, strict=True):
        assert got.shape == np.shape(want)
        np.testing.assert_allclose(got.detach().cpu().numpy(), want, rtol=1e-9, atol=1e-10)


def scattered(array, device):
    """The array's values in a tensor with gaps, an offset, and its dimensions in reverse order."""
    canvas = torch.full([2 * size + 1 for size in array.shape[::-1]], np.nan, dtype=torch.float64, device=device)
    view = canvas[(slice(1, None, 2),) * array.ndim].permute(list(range(array.ndim))[::-1])
    return view.copy_(torch.tensor(array))


@every_op
def test_values_on_contiguous_and_scattered_input(op, device):
    arrays = draw(op, op.shapes)
    check_values(op, arrays, [torch.tensor(array, device=device) for array in arrays])
    check_values(op, arrays, [scattered(array, device) for array in arrays])


@every_op
@pytest.mark.filterwarnings("ignore")
def test_values_on_empty_and_zero_dimensional_input(op, device):
    emptied = [(0, *shape[1:]) for shape in op.shapes]
    for outcome, shapes in [(op.empty, emptied), (op.scalar, [()] * len(op.shapes))]:
        arrays = draw(op, shapes if isinstance(outcome, bool) else outcome)
        tensors = [torch.tensor(array, device=device) for array in arrays]
        if outcome is False:
            with pytest.raises((RuntimeError, IndexError, ValueError, TypeError, AssertionError)):
                several(op.call(*tensors))[0].cpu()  # a GPU reports a bad index when it is read
        else:
            check_values(op, arrays, tensors)


def test_reductions_of_values_that_never_reach_memory(device):
    assert torch.full((5,), 3.0, device=device).sum().item() == 15
    assert torch.full((40, 9), 2, device=device).prod(1).tolist() == [512] * 40
    assert torch.arange(9, -1, -1, device=device).argmin().item() == 9


def test_gather_scatter_and_sort_of_a_million_elements(device):
    rng = np.random.default_rng(3)
    values, index = rng.integers(-99, 99, (1025, 1031)), rng.integers(0, 1031, (1025, 1031))
    x, i = torch.tensor(values, device=device).float(), torch.tensor(index, device=device)
    assert np.array_equal(x.gather(1, i).cpu(), np.take_along_axis(values, index, 1))
    assert np.array_equal(x.flatten().sort(stable=True)[1].cpu(), values.argsort(None, "stable"))
    assert np.array_equal(x[x > 0].cpu(), values[values > 0])
    np.add.at(values, (np.arange(1025)[:, None], index), values.copy())
    assert np.array_equal(x.scatter_add(1, i, x).cpu(), values)


@pytest.mark.parametrize("shape", [(5, 70, 64), (3, 9, 2048), (2, 300, 784), (4, 11, 1040), (3, 5, 777)])
def test_middle_reductions_and_long_broadcast_rows(shape, device):
    values = np.random.default_rng(4).normal(size=shape)
    x = torch.tensor(values, device=device)
    for name in ("sum", "argmax", "cumsum"):
        np.testing.assert_allclose(getattr(x, name)(1).cpu(), getattr(values, name)(1), atol=1e-12)
    np.testing.assert_allclose(x[:, 1:, 16:].var(1).cpu(), values[:, 1:, 16:].var(1, ddof=1))
    np.testing.assert_allclose(x.float().cumsum(2).cpu(), values.cumsum(2), atol=1e-4)
    scaled = (values - values[..., :1]) * values[0, 0]
    np.testing.assert_allclose(((x - x[..., :1]) * x[0, 0]).cpu(), scaled)
    np.testing.assert_allclose(((x - x[..., :1]) * x[0, 0]).sum(2).cpu(), scaled.sum(2), atol=1e-10)


def test_a_bad_index_among_many_is_named():
    x, index = torch.zeros(300, 400), torch.zeros(300, 400, dtype=torch.int64)
    index[250, 7] = 400
    with pytest.raises(RuntimeError, match="index 400 "):
        x.gather(1, index)
    with pytest.raises(RuntimeError, match="index 400 "):
        x.scatter_add_(1, index, torch.ones(300, 400))
    assert not x.any()


def weighted_sum(results):
    """A scalar in which each element of each result counts differently."""
    rng = np.random.default_rng(1)
    floats = [result for result in several(results) if result.is_floating_point()]
    return sum((result * result.new_tensor(rng.uniform(0.5, 1.5, result.shape))).sum() for result in floats)


def gradients(function, inputs, create_graph):
    total = weighted_sum(function(*inputs))
    if not total.requires_grad:
        return [torch.zeros_like(x) for x in inputs]
    return torch.autograd.grad(total, inputs, create_graph=create_graph, materialize_grads=True)


def check_slopes(function, arrays, device):
    """Compares each input's gradient with central differences along random directions."""

    def leaves(values):
        return [torch.tensor(value, device=device, requires_grad=True) for value in values]

    rng, step = np.random.default_rng(2), 1e-6
    for i, gradient in enumerate(gradients(function, leaves(arrays), False)):
        for _ in range(2):
            direction = rng.normal(size=arrays[i].shape)
            moved = [[*arrays[:i], arrays[i] + sign * step * direction, *arrays[i + 1 :]] for sign in (1, -1)]
            ahead, behind = (weighted_sum(function(*leaves(values))).item() for values in moved)
            slope = (gradient.cpu().numpy() * direction).sum()
            assert slope == pytest.approx((ahead - behind) / (2 * step), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("op", [op for op in OPS if op.differentiable], ids=lambda op: op.name)
def test_first_and_second_derivatives(op, device):
    def squared(*inputs):  # so that the gradient which reaches the op depends on the inputs too
        return [result + result * result / 8 for result in several(op.call(*inputs)) if result.is_floating_point()]

    arrays = draw(op, op.shapes)
    check_slopes(op.call, arrays, device)
    check_slopes(lambda *inputs: gradients(squared, inputs, True), arrays, device)


# What the table cannot hold: ops that take no floats, draw random numbers, or only say something about a tensor.
ELSEWHERE = """
    Tensor allclose arange bernoulli binomial can_cast conj_physical detach detach_ empty empty_like empty_strided
    equal eye fill_ full full_like get_default_dtype get_num_threads hamming_window hann_window index_put_ is_complex
    is_floating_point is_grad_enabled is_signed linspace logspace multinomial normal numel ones ones_like poisson
    promote_types rand rand_like randint randint_like randn randn_like randperm resolve_conj resolve_neg scalar_tensor
    set_default_dtype set_num_threads zero_ zeros zeros_like range is_same_size
"""
ALIASES = """
    absolute acos acosh asin asinh atan atan2 atanh clip concat concatenate div fix ge ger gt le lt moveaxis mul ne neg
    sgn sub swapdims trapz unsafe_chunk unsafe_split unsafe_split_with_sizes
"""


@pytest.mark.tallow_only
def test_the_table_has_every_op():
    listed = {op.name.split()[0] for op in OPS} | {*ELSEWHERE.split(), *ALIASES.split()}
    assert sorted(set(torch._C.__all__) - listed) == []
