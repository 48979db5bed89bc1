"""Matrix products."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from . import Row, has_amx, whole_numbers, with_amx

HALF, BRAIN, DOUBLE = torch.float16, torch.bfloat16, torch.float64


def product(paths, *inputs, **options):
    return Row(paths, torch.matmul, np.matmul, inputs, **options)


def linear(paths, rows, ins, outs, **options):
    return Row(paths, F.linear, lambda x, w, b: x @ w.T + b, ((rows, ins), (outs, ins), (outs,)), **options)


def with_pair_instructions():
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or "avx512_bf16" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX512-BF16")
    if has_amx():
        pytest.skip("AMX comes first")
    return contextlib.nullcontext()


def third(function):
    """The result of the third call, which reads the weights that the second kept."""

    def call(*inputs):
        for _ in range(2):
            function(*inputs).sum().item()
        return function(*inputs)

    return call


def split_product(a, b):
    return (torch.from_numpy(a) @ torch.from_numpy(b)).numpy()


def splitting_is_as_accurate_as_float32(device):
    """In each element, with subnormal factors and results too. Terms of one sign would show a bias."""
    rng = np.random.default_rng(0)
    for a_scale, b_scale, mean in [(1, 1, 0), (1, 1, 3), (1e-40, 1e30, 0), (1e-19, 1e-19, 0), (1e-21, 1e-21, 0)]:
        a = (rng.normal(mean, 1, (130, 300)) * a_scale).astype(np.float32)
        b = (rng.normal(mean, 1, (300, 250)) * b_scale).astype(np.float32)
        exact, size = a.astype(float) @ b.astype(float), abs(a.astype(float)) @ abs(b.astype(float))
        error = split_product(a, b) - exact
        assert (abs(error) <= 2**-24 * (16 if mean else 3) * size + 2**-150).all()
        assert abs(error.mean()) <= 2**-24 * size.mean() + 2**-152
    a = rng.normal(0, 1, (130, 300)).astype(np.float32)
    np.testing.assert_array_equal(split_product(a, np.eye(300, dtype=np.float32)), a)
    a, b = rng.integers(-2000, 2000, (130, 300)), rng.integers(-9, 9, (300, 250))
    np.testing.assert_array_equal(split_product(a.astype(np.float32), b.astype(np.float32)), a @ b)


def splitting_keeps_infinities_and_huge_numbers(device):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.1, 1, (130, 700)).astype(np.float32), rng.uniform(0.1, 1, (700, 101)).astype(np.float32)
    clean = split_product(a, b)
    a[3, 5], a[40, 699], a[129, 0], a[70], b[600, 100] = np.inf, np.nan, 3.4e38, 1e30, -np.inf
    got = split_product(a, b)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(got, a.astype(float) @ b.astype(float), rtol=1e-5)
    np.testing.assert_array_equal(got[4:40, :100], clean[4:40, :100])


def a_product_with_its_own_transpose_is_symmetric(device):
    x = torch.randn(300, 200)
    for y in (x @ x.T, x.T @ x, x @ x.T.contiguous()):
        assert torch.equal(y, y.T)


INTEGERS = whole_numbers(-9, 9, 2, 37, 19), whole_numbers(-9, 9, 2, 19, 300)

ROWS = [
    product("cpu: matmul of integers", *INTEGERS),
    product("cpu: matmul tiny", (600, 3, 4), (600, 4, 2)),
    Row(
        "cpu: matmul batch as one product",
        lambda a, b: torch.bmm(a, b.expand(3, -1, -1)),
        np.matmul,
        ((3, 11, 20), (1, 20, 9)),
    ),
    product("cpu: matmul column as a row", (70, 90), (90, 1)),
    linear(
        ("cpu: matmul in pairs as stored", "cpu: matmul in copied pairs"),
        *(38, 70, 50),
        dtype=BRAIN,
        within=with_pair_instructions,
    ),
    *[
        linear(("cpu: matmul by AMX", *paths), *sizes, dtype=BRAIN, within=with_amx, note=str(sizes))
        for sizes, paths in [
            ((77, 45, 50), ()),
            ((600, 64, 330), ("cpu: AMX reads a factor in place",)),
            ((9, 96, 333), ("cpu: AMX turned round", "cpu: AMX reads a factor in place")),
            ((37, 1101, 70), ("cpu: AMX turned round", "cpu: AMX in slices")),
            ((530, 2048, 270), ("cpu: AMX in slices",)),
        ]
    ],
    product("cpu: matmul by AMX", (3, 40, 33), (3, 33, 70), dtype=BRAIN, within=with_amx, note="a batch"),
    *[
        Row("cpu: kept weights", third(F.linear), lambda x, w: x @ w.T, ((m, k), (77, k)), dtype, note=f"{dtype} {k}")
        for m, k, dtype in [(45, 301, torch.float32), (20, 2101, torch.float32), (301, 270, DOUBLE), (90, 140, BRAIN)]
    ],
    *[
        linear(("cpu: gemm split", *paths), *sizes, dtype=dtype, within=with_amx, note=f"{sizes} {dtype}")
        for sizes, dtype, paths in [
            ((301, 270, 777), torch.float32, ()),
            ((77, 601, 1100), torch.float32, ("cpu: gemm split in one band",)),
            ((70, 2101, 65), torch.float32, ("cpu: gemm in parts",)),
            ((501, 130, 141), HALF, ("cpu: gemm staged",)),
        ]
    ],
    Row(
        ("cpu: kept weights", "cpu: gemm split"),
        third(F.linear),
        lambda x, w: x @ w.T,
        ((70, 1101), (141, 1101)),
        within=with_amx,
        note="split",
    ),
    Row("cpu: gemm split", splitting_is_as_accurate_as_float32, within=with_amx, note="accuracy"),
    Row("cpu: gemm split meets an infinity", splitting_keeps_infinities_and_huge_numbers, within=with_amx),
    Row("cpu: gemm not split, to be symmetric", a_product_with_its_own_transpose_is_symmetric, within=with_amx),
    linear(("cpu: gemm by dots", "cpu: gemm dots with b as stored"), 3, 128, 50),
    linear(("cpu: gemm by dots", "cpu: gemm dots with b as stored"), 3, 128, 50, dtype=HALF, note="float16"),
    linear("cpu: gemm by dots", 14, 2100, 131, note="more rows, of a large weight"),
    linear("cpu: gemm dots with b as stored", 3, 131, 50, dtype=BRAIN, note="ragged"),
    Row(
        "cpu: gemm dots with b as rows",
        lambda x, w, b: F.linear(x, w[:, :1].T, b),
        lambda x, w, b: x @ w[:, :1] + b,
        ((50, 131), (131, 2), (1,)),
    ),
    product("cpu: gemm streamed", (3, 70), (70, 323)),
    product("cpu: gemm streamed", (7, 301), (301, 1101), dtype=HALF, note="float16"),
    product("cpu: gemm reads b in place", (3, 70), (70, 32)),
    linear(("cpu: gemm packed", "cpu: gemm in one band", "cpu: gemm packs b"), 45, 300, 77),
    linear(("cpu: gemm in bands", "cpu: gemm reads a transposed in place"), 301, 13, 77),
    linear("cpu: gemm in bands", 301, 270, 77, dtype=DOUBLE, note="float64"),
    linear("cpu: gemm staged", 45, 71, 77, dtype=HALF),
    product("cpu: gemm copies crowded rows", (30, 2048), (2048, 20)),
    linear("cpu: gemm in parts", 20, 2100, 21),
    linear("cpu: gemm in parts, then narrowed", 20, 2100, 21, dtype=HALF),
    Row("any: matmul copies a factor", lambda a, b: a[::2, ::2] @ b, lambda a, b: a[::2, ::2] @ b, ((20, 18), (9, 7))),
    Row(
        "any: cdist by a product",
        torch.cdist,
        lambda a, b: np.linalg.norm(a[:, None] - b, axis=-1),
        ((40, 9), (30, 9)),
    ),
    product("cuda: matmul of integers", *INTEGERS),
    *[
        row
        for dtype in (torch.float32, DOUBLE, HALF, BRAIN)
        for row in (
            product("cuda: matmul without bias", (3, 130, 72), (3, 72, 200), dtype=dtype, note=str(dtype)),
            linear("cuda: matmul with a bias epilogue", 130, 72, 200, dtype=dtype, note=str(dtype)),
        )
    ],
    product("cuda: matmul without bias", (16, 20000), (20000, 24), dtype=BRAIN, note="a long sum"),
    linear("cuda: matmul onto a spread bias", 130, 71, 201, dtype=HALF),
    product("cuda: matmul in parts of the batch", (70_001, 3, 5), (70_001, 5, 2)),
    product("cuda: matmul in parts of the batch", (70_001, 8, 8), (70_001, 8, 1), dtype=HALF, note="float16"),
    linear("cuda: matmul in bands of rows", 1_200_001, 3, 2, tolerance=2e-4),
    product("cuda: matmul in bands of rows", (2, 600_001, 2), (2, 2, 3), dtype=DOUBLE, note="a batch"),
]
