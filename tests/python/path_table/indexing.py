"""Gather, scatter, scan and sort."""

import contextlib

import numpy as np
import torch

from . import Row, four_threads, gpu_memory, whole_numbers

HALF, DOUBLE = torch.float16, torch.float64


def picked(paths, table, count, **options):
    """Rows of a table, some several times. The gradient is a scatter that adds."""
    return Row(paths, lambda t, at: t[at], lambda t, at: t[at], (table, whole_numbers(0, table[0], count)), **options)


def gathered(paths, rows, length, count, **options):
    inputs = (rows, length), whole_numbers(0, length, rows, count)
    return Row(paths, lambda t, at: t.gather(1, at), lambda t, at: np.take_along_axis(t, at, 1), inputs, **options)


def summed(paths, shape, dim, **options):
    return Row(paths, lambda x: x.cumsum(dim), lambda x: x.cumsum(dim), (shape,), **options)


def ordered(paths, shape, **options):
    """The values lie apart, so that a finite difference keeps their order."""
    count = np.prod(shape)
    values = np.random.default_rng(1).permutation(count).reshape(shape) / count - 0.5
    return Row(paths, lambda x: x.sort().values, np.sort, (values,), **options)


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
    gathered(("cpu: gather in runs", "cpu: scatter adds in runs", "cpu: scatter by slices"), 300, 50, 70),
    gathered(("cpu: gather of elements", "cpu: scatter adds single floats"), 30, 50, 7),
    gathered("cpu: gather of elements", 30, 50, 70, dtype=DOUBLE, note="float64"),
    picked(("cpu: gather of rows", "cpu: scatter adds packs"), (50, 37), 300),
    picked("cpu: scatter by owners of rows", (50, 70), 1000, within=four_threads),
    summed("cpu: scan sums rows in place", (30, 700), 1),
    summed("cpu: scan of slices together", (40, 9, 5), 1),
    summed("cpu: scan in batches of rows", (2, 700, 5), 1),
    summed("cpu: scan in strips", (2, 7, 600), 1),
    ordered("cpu: sort by rank", (30, 48)),
    ordered("cpu: sort by digits", (3, 700)),
    member("any: isin by comparing", 32),
    member("any: isin by searching", 33),
    picked(("cuda: index moves wider elements", "cuda: scatter by atomics"), (50, 64), 300),
    picked("cuda: scatter by atomics", (500, 37), 300, dtype=HALF, note="float16"),
    picked("cuda: scatter by atomics", (500, 37), 300, dtype=torch.bfloat16, note="bfloat16"),
    picked("cuda: scatter in order", (50, 37), 300, within=deterministic),
    gathered("cuda: gather of several elements a thread", 1001, 50, 1051),
    Row("cuda: index with 64-bit offsets", index_past_two_billion, within=lambda: gpu_memory(14)),
    summed("cuda: scan by warps", (30, 700), 1),
    summed("cuda: scan by threads", (3, 30, 70), 1),
    summed(("cuda: scan in chunks", "cuda: scan by warps"), (2, 70_001), 1, note="long rows"),
    summed(("cuda: scan in chunks", "cuda: scan by threads"), (2001, 9), 0, note="long columns"),
    Row("cuda: scan with 64-bit offsets", scan_past_two_billion, within=lambda: gpu_memory(10)),
    ordered("cuda: sort in one tile", (30, 700)),
    ordered("cuda: sort with merges", (3, 9001), dtype=DOUBLE),
    Row("cuda: sort with 64-bit offsets", sort_past_two_billion, within=lambda: gpu_memory(24)),
]
