"""Gather, scatter, scan, sort and selection."""

import contextlib
import os

import numpy as np
import pytest
import torch

from . import Row, four_threads, gpu_memory, whole_numbers

HALF, DOUBLE = torch.float16, torch.float64
FLOATS = torch.float32, HALF, torch.bfloat16


def picked(paths, table, count, **options):
    """Rows of a table, some several times. The gradient is a scatter that adds."""
    return Row(paths, lambda t, at: t[at], lambda t, at: t[at], (table, whole_numbers(0, table[0], count)), **options)


def gathered(paths, rows, length, count, **options):
    inputs = (rows, length), whole_numbers(0, length, rows, count)
    return Row(paths, lambda t, at: t.gather(1, at), lambda t, at: np.take_along_axis(t, at, 1), inputs, **options)


def summed(paths, shape, dim, **options):
    return Row(paths, lambda x: x.cumsum(dim), lambda x: x.cumsum(dim), (shape,), **options)


def apart(shape):
    """Values whose order a finite difference keeps."""
    count = np.prod(shape)
    return np.random.default_rng(1).permutation(count).reshape(shape) / count - 0.5


def ordered(paths, shape, **options):
    return Row(paths, lambda x: x.sort().values, np.sort, (apart(shape),), **options)


def selected(paths, shape, k, **options):
    return Row(paths, lambda x: x.kthvalue(k).values, lambda x: np.sort(x)[:, k - 1], (apart(shape),), **options)


def best_among_groups(device):
    x = whole_numbers(0, 20_000, 3, 350_003).astype(np.float32)
    x[1, ::9000], x[2, -1] = np.nan, -1
    found = torch.from_numpy(x).to(device).requires_grad_()
    best = found.topk(25, largest=False)
    places = np.array([sorted(np.flatnonzero(row < 9), key=row.__getitem__)[:25] for row in x])
    assert best.indices.tolist() == places.tolist()
    assert torch.autograd.grad(best.values.sum(), found)[0].nonzero()[:, 1].tolist() == list(np.sort(places).flat)


def crowded_extremes(device):
    at, terms = whole_numbers(0, 300, 100_003), np.random.default_rng(1).standard_normal(100_003, np.float32)
    terms[::30_000] = np.nan
    for name, combine in ("amax", np.maximum), ("amin", np.minimum):
        expected, x = np.full(301, 2.5, np.float32), torch.from_numpy(terms).requires_grad_()
        y = torch.tensor(expected).scatter_reduce(0, torch.from_numpy(at), x, name)
        with np.errstate(invalid="ignore"):
            combine.at(expected, at, terms)
        np.testing.assert_array_equal(y.detach(), expected)
        np.testing.assert_array_equal(torch.autograd.grad(y.sum(), x)[0] > 0, terms == expected[at])
    at[-1], table = 301, torch.zeros(301)
    with pytest.raises(RuntimeError, match="301 is out of bounds"):
        table.scatter_reduce_(0, torch.from_numpy(at), x.detach(), "amax")
    assert not table.any()


def rows_in_bands(device):
    table = torch.arange(60_001.0, device=device)[:, None] + torch.arange(192, device=device)
    at = torch.from_numpy(whole_numbers(0, 60_001, 130_003)).to(device)
    rows = table.requires_grad_()[at]
    assert torch.equal(rows, at[:, None] + torch.arange(192.0, device=device))
    rows.backward(rows.detach())
    assert torch.equal(table.grad, table * at.cpu().bincount(minlength=60_001).to(device)[:, None])


@contextlib.contextmanager
def from_sm_90():
    if torch.cuda.get_device_capability() < (9, 0) or os.environ.get("TALLOW_CUDA_ARCH", "compute_90") < "compute_90":
        pytest.skip("needs sm_90")
    yield


def member(paths, count):
    return Row(paths, torch.isin, np.isin, (whole_numbers(0, 200, 7, 9), whole_numbers(0, 100, count) * 2))


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def past_two_billion(device, length, dtype):
    """Rows of zeros that hold over 2^31 elements, and the last row, which is random."""
    x = torch.zeros(2**31 // length + 1, length, dtype=dtype, device=device)
    last = whole_numbers(0, 4, length)
    x[-1] = torch.from_numpy(last).to(device)
    return x, last


def index_past_two_billion(device):
    x, last = past_two_billion(device, 63, HALF)
    at = torch.tensor([len(x) - 1, 0, len(x) - 1], device=device)
    y = x.requires_grad_()[at]
    assert y.tolist() == [list(last), [0] * 63, list(last)]
    y.backward(y.detach())
    assert x.grad[-1].tolist() == list(2 * last)


def scan_past_two_billion(device):
    x, last = past_two_billion(device, 256, HALF)
    assert x.cumsum(1)[-1].tolist() == list(last.cumsum())


def sort_past_two_billion(device):
    x, last = past_two_billion(device, 64, torch.uint8)
    values, places = x.sort(stable=True)
    assert (values[-1].tolist(), places[-1].tolist()) == (sorted(last), list(last.argsort(kind="stable")))


ROWS = [
    gathered(("cpu: gather in runs", "cpu: scatter in runs", "cpu: scatter by slices"), 300, 50, 70),
    gathered(("cpu: gather of elements", "cpu: scatter of elements"), 30, 50, 7),
    gathered("cpu: gather in runs", 30, 50, 70, dtype=DOUBLE, note="float64"),
    picked(("cpu: gather of rows", "cpu: scatter of rows", "cpu: scatter combines packs"), (50, 37), 300),
    picked("cpu: scatter combines packs", (500, 291), 300, dtype=torch.bfloat16, note="bfloat16"),
    picked("cpu: index moves short rows as elements", (50, 3), 300),
    Row("cpu: scatter into private tables", crowded_extremes, within=four_threads),
    picked("cpu: scatter by owners of rows", (50, 70), 1000, within=four_threads),
    summed("cpu: scan of totals in place", (30, 700), 1),
    summed("cpu: scan of totals in place", (30, 700), 1, dtype=torch.float64, note="float64"),
    summed("cpu: scan of slices together", (40, 9, 5), 1),
    summed("cpu: scan in batches of rows", (2, 700, 5), 1),
    summed("cpu: scan in strips", (2, 7, 600), 1),
    Row(
        "cpu: scan of extremes in place",
        lambda x: x.cummax(1)[0],
        lambda x: np.maximum.accumulate(x, 1),
        (apart((3, 70)),),
    ),
    selected("cpu: select by insertion", (3, 701), 16),
    selected("cpu: select narrows by histograms", (2, 20_001), 9000, dtype=DOUBLE),
    Row("any: topk among groups", best_among_groups),
    Row(
        "any: quantile by selection", lambda x: x.quantile(0.3, 1), lambda x: np.quantile(x, 0.3, 1), (apart((3, 70)),)
    ),
    Row("any: unique by a tally", torch.unique, np.unique, (whole_numbers(-300, 4000, 5001),)),
    Row(
        "any: rows sorted by their first columns",
        lambda x: x.unique(dim=0),
        lambda x: np.unique(x, axis=0),
        (np.tile(whole_numbers(0, 2, 90, 130), (2, 1)),),
    ),
    ordered("cpu: sort by rank", (30, 48)),
    ordered("cpu: sort by digits", (3, 700)),
    member("any: isin by comparing", 32),
    member("any: isin by searching", 33),
    picked(("cuda: index moves wider elements", "cuda: scatter by atomics"), (50, 64), 300),
    picked("cuda: scatter by atomics", (500, 37), 300, dtype=HALF, note="float16"),
    picked("cuda: scatter by atomics", (500, 37), 300, dtype=torch.bfloat16, note="bfloat16"),
    picked("cuda: scatter in order", (50, 37), 300, within=deterministic),
    gathered("cuda: index moves several elements a thread", 1001, 50, 1051),
    *(
        picked("cuda: scatter adds packs", (500, 40), 300, dtype=each, within=from_sm_90, note=str(each))
        for each in FLOATS
    ),
    picked("cuda: scatter adds privately", (3, 37), 1001, note="rows"),
    picked("cuda: scatter adds privately", (7001,), 60_001, dtype=DOUBLE, note="elements"),
    Row("cuda: scatter adds in bands", rows_in_bands, within=from_sm_90),
    Row("cuda: index with 64-bit offsets", index_past_two_billion, within=lambda: gpu_memory(14)),
    summed("cuda: scan by warps", (30, 700), 1),
    summed("cuda: scan by threads", (3, 30, 70), 1),
    summed(("cuda: scan in chunks", "cuda: scan by warps"), (2, 70_001), 1, note="long rows"),
    summed(("cuda: scan in chunks", "cuda: scan by threads"), (2001, 9), 0, note="long columns"),
    Row("cuda: scan with 64-bit offsets", scan_past_two_billion, within=lambda: gpu_memory(10)),
    ordered("cuda: sort in one tile", (30, 700)),
    ordered("cuda: sort with merges", (3, 9001), dtype=DOUBLE),
    ordered("cuda: sort by digits", (2, 33_001)),
    selected("cuda: select by counting", (30, 64), 20),
    selected("cuda: select in one block", (3, 701), 200),
    selected("cuda: select in chunks", (2, 20_001), 9000, dtype=DOUBLE),
    Row("cuda: sort with 64-bit offsets", sort_past_two_billion, within=lambda: gpu_memory(24)),
]
