"""Selecting, searching, compacting and counting, against NumPy, at sizes on both sides of each threshold."""

import numpy as np
import pytest
import torch

DTYPES = [torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.int8]


def awkward(dtype, *shape):
    """A tensor with many ties, and for floats both zeros, infinities and NaNs; and its values in NumPy."""
    draw = np.random.default_rng(shape)
    values = draw.standard_normal(shape) * 40
    if dtype.is_floating_point:
        special = draw.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1.0], shape)
        x = torch.from_numpy(np.where(draw.random(shape) < 0.2, special, values)).to(dtype)
        return x, x.double().numpy()
    x = torch.from_numpy(values.astype(np.int64) * (2**53 + 1)).to(dtype)
    return x, x.long().numpy()


def stable_order(values, descending=False):
    if not descending:
        return values.argsort(kind="stable")
    return values.shape[-1] - 1 - values[..., ::-1].argsort(kind="stable")[..., ::-1]


def same(tensor, expected):
    np.testing.assert_array_equal(tensor.cpu().double().numpy(), np.asarray(expected, np.float64), strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(9, 7), (5, 65), (2, 700), (3, 4099), (2, 37_001)], ids=str)
def test_selection_finds_what_a_stable_sort_would(device, dtype, shape):
    x, values = awkward(dtype, *shape)
    x, length = x.to(device), shape[1]
    rising, falling = stable_order(values), stable_order(values, True)
    same(x.argsort(), rising)
    same(x.argsort(descending=True), falling)
    for k in 2, length // 7, length // 2:
        same(x.topk(k).indices, falling[:, :k])
        same(x.T.topk(k, 0, largest=False).values.T, np.take_along_axis(values, rising[:, :k], 1))
    for k in 1, length // 2, length * 4 // 5, length:
        same(x.kthvalue(k).indices, rising[:, k - 1])
    middle = ((values == values).sum(1) - 1) // 2
    same(x.nanmedian(1).indices, rising[np.arange(len(x)), middle])


def test_a_rank_among_nothing_but_ties_is_its_position(device):
    assert torch.ones(30_001, device=device).kthvalue(20_000).indices.item() == 19_999


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("length", [1, 64, 1001])
def test_searchsorted_counts_the_smaller_elements(device, dtype, length):
    sequence, wanted = awkward(dtype, 3, length)[0].nan_to_num().sort().values, awkward(dtype, 3, 1500)[0]
    for side in "left", "right":
        expected = [
            row.searchsorted(some, side) for row, some in zip(sequence.double().numpy(), wanted.double().numpy())
        ]
        same(torch.searchsorted(sequence.to(device), wanted.to(device), side=side), expected)
        same(
            torch.searchsorted(sequence[0].to(device), wanted[0].view(30, 50).T.to(device), side=side).T.flatten(),
            expected[0],
        )


def test_selection_and_search_work_under_vmap(device):
    x, values = awkward(torch.int8, 4, 3, 70)
    x, rows = x.to(device), np.sort(values)
    same(torch.vmap(lambda each: each.median(1).values)(x), rows[..., 34])
    line = x[0, 0].sort().values
    same(torch.vmap(lambda each: torch.bucketize(each, line))(x), rows[0, 0].searchsorted(values))
    same(
        torch.vmap(torch.searchsorted, (0, None))(x[0].sort().values, line),
        [row.searchsorted(rows[0, 0]) for row in rows[0]],
    )


@pytest.mark.parametrize(("length", "share"), [(4097, 0), (4096, 1), (70_001, 0.5), (4_300_001, 0.001)])
def test_nonzero_lists_the_set_flags(device, length, share):
    mask = np.random.default_rng(0).random(length, np.float32) < share
    same(torch.from_numpy(mask).to(device).nonzero(), np.argwhere(mask))


@pytest.mark.parametrize("dtype", [*DTYPES, torch.bool], ids=str)
@pytest.mark.parametrize("length", [300, 40_001])
def test_unique_gives_just_the_results_asked_for(device, dtype, length):
    x = awkward(dtype, length)[0].nan_to_num().to(device)
    values, inverse, counts = np.unique(x.cpu().double().numpy(), return_inverse=True, return_counts=True)
    same(x.unique(), values)
    same(x.unique(return_inverse=True)[1], inverse)
    same(x.unique(return_counts=True)[1], counts)
    for found, expected in zip(x.sort().values.unique_consecutive(True, True), (values, np.sort(inverse), counts)):
        same(found, expected)


@pytest.mark.parametrize("bins", [5, 9001])
def test_crowded_scatters_lose_no_term(device, bins):
    draw = np.random.default_rng(0)
    at, terms = draw.integers(0, bins, 100_003), draw.integers(-(2**40), 2**40, 100_003)
    expected = np.zeros(bins, np.int64)
    np.add.at(expected, at, terms)
    index = torch.from_numpy(at).to(device)
    same(index.new_zeros(bins).index_add(0, index, torch.from_numpy(terms).to(device)), expected)
    same(index.bincount(), np.bincount(at))


def test_counts_and_modes_of_more_values_than_are_held_at_once(device):
    x = torch.arange(2_100_700, device=device, dtype=torch.int32) % 7
    same(x.bincount(), [300_100] * 7)
    same(x.float().histc(3, 0, 5), [600_200] * 3)
    rows = x.to(torch.uint8).view(-1, 700).clone()
    rows[:, 0] = torch.arange(len(rows), device=device) % 7
    same(rows.mode().values, np.arange(len(rows)) % 7)


def test_a_roll_along_several_dimensions_is_undone_by_its_gradient(device):
    values = np.arange(120.0).reshape(2, 3, 4, 5)
    x = torch.tensor(values, device=device, requires_grad=True)
    y = x.roll((1, -7, 2, 9), (1, 3, 1, 2))
    same(y.detach(), np.roll(values, (1, -7, 2, 9), (1, 3, 1, 2)))
    same(torch.autograd.grad(y, x, y)[0], values)


@pytest.mark.parametrize("dtype", DTYPES[:3], ids=str)
def test_a_bags_maximum_comes_from_the_first_row_that_has_it(device, dtype):
    table, values = awkward(dtype, 50, 36)
    table = table.to(device).requires_grad_()
    bags = [np.arange(49, 9, -3), np.array([], int), np.array([7, 7]), np.array([7, 3, 30, 3, 4])]
    picked, starts = torch.from_numpy(np.concatenate(bags)).to(device), torch.tensor([0, 14, 14, 16], device=device)
    y = torch.nn.functional.embedding_bag(picked, table, starts, mode="max", padding_idx=7)
    expected, slopes = np.zeros((4, 36)), np.zeros((50, 36))
    for number in 0, 3:
        rows = bags[number][bags[number] != 7]
        expected[number] = values[rows].max(0)
        slopes[rows[values[rows].argmax(0)], np.arange(36)] += 1
    same(y.detach(), expected)
    same(torch.autograd.grad(y, table, torch.ones_like(y))[0], slopes)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.complex128], ids=str)
@pytest.mark.parametrize("shape", [(3, 70, 3), (2, 9, 8), (3, 5, 20_001)], ids=str)
def test_flip_reverses_any_dimensions_of_a_strided_tensor(device, dtype, shape):
    x = (torch.arange(np.prod(shape)).view(shape) % 251).to(dtype)
    for dims in (0,), (1,), (2,), (0, 2), (0, 1, 2):
        for view in lambda t: t, lambda t: t.permute(2, 0, 1)[1:]:
            np.testing.assert_array_equal(view(x.to(device)).flip(dims).cpu(), np.flip(view(x).numpy(), dims))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_weighted_bags_of_every_length_are_a_product_with_their_counts(device, dtype):
    draw, lengths = np.random.default_rng(0), np.arange(14)
    values, slopes = draw.integers(-2, 3, (9, 37)), draw.integers(-1, 2, (14, 37))
    picked, weights = draw.integers(0, 9, lengths.sum()), draw.integers(-2, 3, lengths.sum())
    counts = np.zeros((14, 9))
    np.add.at(counts, (np.repeat(lengths, lengths), picked), weights * (picked != 4))
    table = torch.tensor(values, dtype=dtype, device=device, requires_grad=True)
    y = torch.nn.functional.embedding_bag(
        torch.tensor(picked, device=device),
        table,
        torch.tensor(lengths.cumsum() - lengths, device=device),
        mode="sum",
        per_sample_weights=torch.tensor(weights, dtype=dtype, device=device),
        padding_idx=4,
    )
    y.backward(torch.tensor(slopes, dtype=dtype, device=device))
    assert y.tolist() == (counts @ values).tolist()
    assert table.grad.tolist() == (counts.T @ slopes).tolist()
