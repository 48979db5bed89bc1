"""What op_table/sparse.py cannot hold: refusals, layouts of gradients, files, printing, optimizers, and size."""

import copy
import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F


def example(device="cpu", **options):
    return torch.sparse_coo_tensor([[1, 0, 1], [2, 0, 2]], [1.0, 2, 3], (2, 3), device=device, **options)


def test_the_parts_of_each_layout(device):
    merged, rows, columns = example(device).coalesce(), example(device).to_sparse_csr(), example(device).to_sparse_csc()
    assert (merged.indices().tolist(), merged.values().tolist()) == ([[0, 1], [0, 2]], [2, 4])
    assert (rows.crow_indices().tolist(), rows.col_indices().tolist()) == ([0, 1, 2], [0, 2])
    assert (columns.ccol_indices().tolist(), columns.row_indices().tolist()) == ([0, 1, 1, 2], [0, 1])
    assert (rows.t().layout, example(device).is_coalesced()) == (torch.sparse_csc, False)
    assert torch.tensor([[0, 0], [0, 5]], device=device).to_sparse(1).values().tolist() == [[0, 5]]


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    "make",
    [
        lambda device: torch.sparse_coo_tensor([[0], [3]], [1.0], (2, 3), device=device),
        lambda device: torch.sparse_coo_tensor([[-1], [0]], [1.0], (2, 3), device=device),
        lambda device: torch.sparse_coo_tensor([[1, 0]], [1.0, 1], (2,), device=device, is_coalesced=True),
        lambda device: torch.sparse_csr_tensor([0, 1], [3], [1.0], (1, 3), device=device),
        lambda device: torch.sparse_csr_tensor([0, 2, 1], [0], [1.0], (2, 3), device=device),
        lambda device: F.embedding_bag(torch.tensor([[2]], device=device), torch.ones(2, 3, device=device)),
    ],
)
def test_a_bad_index_is_an_error(make, device):
    with pytest.raises((RuntimeError, IndexError)):
        make(device).to_dense().cpu()


@pytest.mark.tallow_only
def test_an_index_that_is_spoilt_later_is_an_error_too(device):
    matrix = example(device).coalesce()
    matrix._indices()[1, 1] = 1 << 40
    for use in (matrix.to_dense, lambda: matrix @ torch.ones(3, 2, device=device)):
        with pytest.raises((RuntimeError, IndexError)):
            use().cpu()


@pytest.mark.tallow_only
def test_nothing_reads_a_sparse_tensor_as_if_dense():
    for name in [
        "data_ptr",
        "tolist",
        "numpy",
        "exp",
        "mean",
        "flatten",
        "contiguous",
        "untyped_storage",
        "__dlpack__",
        "normal_",
    ]:
        with pytest.raises((RuntimeError, TypeError), match="sparse"):
            getattr(example(), name)()
    with pytest.raises(NotImplementedError, match="cumsum"):
        example().cumsum(0)
    for use in (lambda s: s + 1, lambda s: s[:, 1:], lambda s: torch.ones(2, 3).copy_(s), lambda s: torch.ones(3)[s]):
        with pytest.raises((RuntimeError, IndexError)):
            use(example())


def test_writes_in_place_reach_aliases_and_the_values():
    matrix = example()
    alias, values = matrix.detach(), matrix._values()
    matrix.mul_(2)
    assert values.tolist() == alias._values().tolist() == [2, 4, 6]
    assert matrix.zero_()._nnz() == 0


def test_out_norms_and_the_old_constructor():
    old = torch.sparse.FloatTensor(example()._indices(), example()._values(), torch.Size([2, 3]))
    assert torch.neg(old, out=torch.sparse_coo_tensor(size=(1,))).to_dense().tolist() == [[-2, 0, 0], [0, 0, -4]]
    assert (old.norm().item(), torch.ones(2, 3).mul_(old).sum().item()) == (pytest.approx(20**0.5), 6)


def test_which_products_give_a_sparse_leaf_a_dense_gradient(device):
    right = torch.arange(6.0, device=device).view(3, 2)
    for multiply, expected in [(torch.mm, [[1, 5, 9], [1, 5, 9]]), (torch.sparse.mm, [[1, 0, 0], [0, 0, 9]])]:
        leaf = example(device, requires_grad=True)
        multiply(leaf, right).sum().backward()
        assert (leaf.grad.is_sparse, leaf.grad.to_dense().tolist()) == (multiply is torch.sparse.mm, expected)


@pytest.mark.tallow_only
def test_a_huge_matrix_is_never_made_dense(device):
    size, values = 2_000_000, torch.ones(2, device=device, requires_grad=True)
    matrix = torch.sparse_coo_tensor([[5, 5], [size - 1, 7]], values, (size, size)).coalesce()
    (matrix @ torch.arange(size, dtype=torch.float32, device=device)).sum().backward()
    assert values.grad.tolist() == [size - 1, 7]


@pytest.mark.parametrize(("dtype", "width"), [(torch.float32, 72), (torch.float64, 5), (torch.float16, 16)])
def test_large_bags_and_their_gradients(dtype, width, device):
    rng = np.random.default_rng(0)
    table, weights = rng.integers(-3, 4, (300, width)), rng.integers(-2, 3, 6000)
    picks, starts = rng.integers(0, 300, 6000), np.r_[0, np.sort(rng.integers(0, 6000, 399))]
    owners, seed = np.searchsorted(starts, np.arange(6000), "right") - 1, rng.integers(-1, 2, (400, width))
    x, w = (torch.tensor(array, dtype=dtype, device=device, requires_grad=True) for array in (table, weights))
    indices, offsets = (torch.tensor(array, device=device) for array in (picks, starts))
    y = F.embedding_bag(indices, x, offsets, mode="sum", per_sample_weights=w)
    y.backward(y.new_tensor(seed))
    sums, table_grad = np.zeros(seed.shape), np.zeros(table.shape)
    np.add.at(sums, owners, table[picks] * weights[:, None])
    np.add.at(table_grad, picks, seed[owners] * weights[:, None])
    assert (y.tolist(), x.grad.tolist()) == (sums.tolist(), table_grad.tolist())
    assert w.grad.tolist() == (table[picks] * seed[owners]).sum(1).tolist()


LOOKUPS = {
    "embedding": lambda table, ids, sparse: F.embedding(ids, table, padding_idx=1, sparse=sparse),
    "bag": lambda table, ids, sparse: F.embedding_bag(ids, table, padding_idx=1, sparse=sparse),
    "gather": lambda table, ids, sparse: torch.gather(table, 0, ids, sparse_grad=sparse),
}


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize(
    "make", [torch.optim.SGD, torch.optim.Adagrad, lambda params, lr: torch.optim.SGD(params, lr, momentum=0.5)]
)
def test_sparse_gradients_accumulate_and_train_as_dense_ones_do(lookup, make, device):
    batches, results = torch.tensor([[[0, 1], [3, 0]], [[3, 3], [4, 1]]], device=device), []
    for sparse in (True, False):
        table = torch.arange(12.0, device=device).view(6, 2).requires_grad_()
        optimizer = make([table], 0.1)
        for step in range(3):
            optimizer.zero_grad(set_to_none=step == 1)
            for ids in batches[step % 2 :]:
                LOOKUPS[lookup](table, ids, sparse).sin().sum().backward()
            assert table.grad.is_sparse == sparse
            optimizer.step()
        results.append(table)
    torch.testing.assert_close(*results)


def test_a_dense_gradient_joins_a_sparse_one(device):
    table = torch.ones(3, 1, device=device, requires_grad=True)
    F.embedding(torch.tensor([2, 2], device=device), table, sparse=True).sum().backward()
    table.sum().backward()
    assert table.grad.tolist() == [[1], [1], [3]]


def test_sparse_adam_moves_only_the_rows_that_it_is_given(device):
    table = torch.ones(3, 1, dtype=torch.float64, device=device, requires_grad=True)
    optimizer, expected, moments = torch.optim.SparseAdam([table], 0.1, eps=0.01), np.ones(3), np.zeros((2, 3))
    for step, rows in enumerate([[0, 0, 1], [1]], 1):
        optimizer.zero_grad()
        F.embedding(torch.tensor(rows, device=device), table, sparse=True).sum().backward()
        optimizer.step()
        for row in set(rows):
            moments[:, row] += ([rows.count(row), rows.count(row) ** 2] - moments[:, row]) * [0.1, 0.001]
            rate = 0.1 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            expected[row] -= rate * moments[0, row] / (moments[1, row] ** 0.5 + 0.01)
    np.testing.assert_allclose(table[:, 0].tolist(), expected)
    with pytest.raises(RuntimeError, match="SparseAdam"):
        torch.optim.Adam([table]).step()


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_files_and_copies_keep_the_layout(layout, device):
    matrix, file = example(device).to_sparse(layout=layout), io.BytesIO()
    torch.save({"matrix": matrix}, file)
    for twin in (torch.load(io.BytesIO(file.getvalue()))["matrix"], copy.deepcopy(matrix), matrix.cpu().to(device)):
        assert (twin.layout, twin.device, twin.to_dense().tolist()) == (layout, matrix.device, [[2, 0, 0], [0, 0, 4]])


def test_printing():
    assert repr(example()) == (
        "tensor(indices=tensor([[1, 0, 1],\n"
        "                       [2, 0, 2]]),\n"
        "       values=tensor([1., 2., 3.]),\n"
        "       size=(2, 3), nnz=3, layout=torch.sparse_coo)"
    )
    assert repr(example().to_sparse_csr()) == (
        "tensor(crow_indices=tensor([0, 1, 2]),\n"
        "       col_indices=tensor([0, 2]),\n"
        "       values=tensor([2., 4.]), size=(2, 3), nnz=2, layout=torch.sparse_csr)"
    )


def test_iterating_gives_the_rows_and_their_gradients(device):
    values = torch.tensor([3.0, 4, 5], device=device, requires_grad=True)
    matrix = torch.sparse_coo_tensor([[0, 2, 2], [1, 0, 1]], values, (3, 2), device=device)
    assert [row.to_dense().tolist() for row in matrix] == [[0, 3], [0, 0], [4, 5]]
    matrix.unbind(-1)[1].to_dense().square().sum().backward()
    assert values.grad.tolist() == [6, 0, 10]


def test_questions_about_values_add_up_the_entries_first(device):
    cancelling = torch.sparse_coo_tensor([[0, 0]], [1.0, -1], (1,), device=device)
    assert example(device).any() and not cancelling.is_nonzero() and not cancelling.coalesce().any()
    assert (example(device) * torch.tensor(2.0, device=device).to_sparse()).to_dense().tolist() == [
        [4, 0, 0],
        [0, 0, 8],
    ]
    assert example(device).narrow_copy(1, 1, 2).to_dense().tolist() == [[0, 0], [0, 4]]


def test_a_sparse_tensor_makes_others_like_it(device):
    x = example(device)
    assert torch.equal(x.new(x._indices(), x._values(), x.shape).to_dense(), x.to_dense())
    for blank in x.new(2, 3), torch.empty_like(x):
        assert (blank.is_sparse, blank.shape, blank.device) == (True, x.shape, x.device)


def test_many_sparse_dimensions_take_a_dense_gradient(device):
    x = torch.arange(4.0, device=device).view(2, *[1] * 8, 2)
    assert (x + 1).sparse_mask(x.to_sparse()).values().tolist() == [2, 3, 4]


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_zeros_in_a_sparse_layout_take_no_memory(device, layout):
    made = torch.zeros(3, 2**40, dtype=torch.float64, device=device, layout=layout)
    assert (made.layout, made.shape, made.dtype, made._nnz()) == (layout, (3, 2**40), torch.float64, 0)
    like = torch.ones(1, dtype=torch.int32, device=device).new_empty(2, 2, layout=layout)
    assert (like.layout, like.dtype, like.device) == (layout, torch.int32, made.device)
    assert torch.zeros(4, 1, out=example(device)).to_dense().tolist() == [[0]] * 4
