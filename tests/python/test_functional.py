"""The ops that are written in Python, linalg and testing."""

import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_allclose, assert_close

ARRAY = np.random.default_rng(0).integers(-3, 4, (4, 4, 6)).astype(float)
CALLS = [
    "hstack([m, m])", "hstack([v, v])", "vstack([v, m])", "dstack([m, m])", "column_stack([m[:, 0], m])",
    "atleast_1d(v[0])", "atleast_2d(v, x)", "atleast_3d(v, m)", "hsplit(m, 3)", "vsplit(m, [1, 3])", "dsplit(x, 2)",
    "fliplr(x)", "flipud(v)", "meshgrid(v, v[:2], indexing='xy')", "meshgrid(v, v[:2], v[:3], indexing='ij')",
    "tensordot(x, x.T, 1)", "tensordot(x, m, ([0, 2], [0, 1]))", "einsum('...j,kj->k...', x, m)",
    "einsum(x, [0, 0, 1], v, [1], [0])", "unique(x, return_counts=True)", "unique(v, return_inverse=True)",
    "unravel_index(m.argmax(), (4, 6))", "linalg.norm(x)", "linalg.norm(m, 1)", "linalg.norm(m, -np.inf)",
    "linalg.norm(x, 3, axis=1, keepdims=True)", "linalg.norm(x, 'fro', (0, 2))", "linalg.multi_dot([v, m.T, m])",
    "linalg.cross(m[:, :3], m[:, 3:])", "linalg.vecdot(x, v)", "linalg.diagonal(x, offset=1)", "linalg.matrix_norm(x)",
    "linalg.vector_norm(x, ord=0)", "linalg.matrix_power(m[:, :4], 5)",
]  # fmt: skip


def as_lists(results):
    return [r.tolist() for r in (results if isinstance(results, (tuple, list)) else [results])]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.filterwarnings("ignore")
def test_calls_that_numpy_spells_alike(call, device):
    def results(library, x):
        return as_lists(eval(f"library.{call}", {"library": library, "np": np, "x": x, "m": x[0], "v": x[0, 0]}))

    for got, expected in zip(results(torch, torch.tensor(ARRAY, device=device)), results(np, ARRAY), strict=True):
        np.testing.assert_allclose(got, expected, strict=True)


def test_arrangements(device):
    v = torch.tensor([1, 1, 0, 2, 1], device=device)
    assert as_lists(v.tensor_split(3)) == [[1, 1], [0, 2], [1]] and v.nonzero().tolist() == [[0], [1], [3], [4]]
    assert as_lists(v.unique_consecutive(True, True)) == [[1, 0, 2, 1], [0, 0, 1, 2, 3], [2, 1, 1, 1]]
    assert torch.block_diag(v[:2], v[3:, None]).tolist() == [[1, 1, 0], [0, 0, 2], [0, 0, 1]]
    assert torch.combinations(v, 3).tolist() == [list(row) for row in itertools.combinations(v.tolist(), 3)]
    assert torch.cartesian_prod(v[2:4], v[3:]).tolist() == [[0, 2], [0, 1], [2, 2], [2, 1]]
    assert [t.shape for t in torch.broadcast_tensors(v, v[:2, None])] == [torch.broadcast_shapes((2, 1), 5)] * 2
    assert (torch.result_type(v, 1.5), torch.result_type(v.byte(), v[0])) == (torch.float32, torch.uint8)


ONE = torch.ones(2)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "close"),
    [
        (ONE + 1e-6, ONE, {}, True),
        (ONE.double() + 1e-6, ONE.double(), {}, False),
        (ONE + 0.1, ONE, {"rtol": 0.2, "atol": 0}, True),
        (ONE.double(), ONE, {}, False),
        (ONE.double() + 1e-6, ONE, {"check_dtype": False}, True),
        (ONE[:1], ONE, {}, False),
        (ONE * torch.nan, ONE * torch.nan, {}, False),
        (ONE * torch.nan, ONE * torch.nan, {"equal_nan": True}, True),
        (ONE * torch.inf, ONE * torch.inf, {}, True),
        (ONE[:1].expand(2), ONE, {"check_stride": True}, False),
        (torch.tensor(2**60 + 1), torch.tensor(2**60), {}, False),
        (torch.tensor(2**60 + 1), torch.tensor(2**60), {"equal_nan": True}, False),
        (10**9 + 1, 10**9, {}, False),
        (ONE > 0, ONE < 0, {}, False),
        ({"a": [1, np.ones(2), None]}, {"a": (1.0, np.ones(2), None)}, {"check_dtype": False}, True),
        (1, 1.0, {}, False),
        ({"a": 1}, {"b": 1}, {}, False),
        ([1], [1, 1], {}, False),
    ],
)
def test_assert_close(actual, expected, options, close):
    if close:
        assert assert_close(actual, expected, **options) is None
    else:
        with pytest.raises(AssertionError):
            assert_close(actual, expected, **options)


@pytest.mark.filterwarnings("ignore")
def test_messages_and_the_older_assertion():
    assert_allclose(ONE + 5e-5, [1, 1])
    with pytest.raises(AssertionError, match="^step 3: Tensor-likes are not close"):
        assert_close(ONE, -ONE, msg=lambda text: f"step 3: {text}")


def test_batch_norm_passes_an_empty_vector(device):
    assert torch.nn.functional.batch_norm(torch.ones(0, device=device), None, None, training=True).shape == (0,)
