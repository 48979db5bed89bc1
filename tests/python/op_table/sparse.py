"""Ops on sparse tensors, each between a constructor and to_dense(), against the same on dense arrays."""

import itertools

import numpy as np
import torch
import torch.nn.functional as F

from op_table import Op

PLACES = np.array([[2, 0, 2, 1, 0, 2], [1, 3, 1, 0, 0, 3]])  # out of order, and one twice
OTHERS = np.array([[0, 2, 3], [3, 1, 2]])
STARTS, COLUMNS = np.array([0, 2, 2, 5, 6]), np.array([1, 3, 2, 0, 2, 1])


def coo(values, places=PLACES):
    return torch.sparse_coo_tensor(values.new_tensor(places).long(), values, (4, 4, *values.shape[1:]))


def dense(values, places=PLACES):
    full = np.zeros((4, 4, *values.shape[1:]))
    np.add.at(full, tuple(places), values)
    return full


def row(name, call, reference=None, shapes=((6,),), make=coo):
    def through_sparse(values, *others):
        return call(make(values), *others).to_dense()

    def through_dense(values, *others):
        return (reference or call)(dense(values), *others)

    return Op(f"sparse {name}", through_sparse, through_dense, shapes, empty=shapes, scalar=shapes)


def softmax(x, axis):
    weights = np.exp(x) * (x != 0)
    return weights / np.maximum(weights.sum(axis, keepdims=True), 1e-300)


def bags(table, weights):
    return np.stack([weights[a:b] @ table[COLUMNS[a:b]] for a, b in itertools.pairwise(STARTS)])


def longs(like, array):
    return like.new_tensor(array).long()


HYBRID, MATRIX, BAGS = ((6, 3),), ((6,), (4, 4)), ((4, 5), (6,))
OPS = [
    row("coalesce", lambda s: s.coalesce(), lambda x: x, HYBRID),
    row("values", lambda s: s.coalesce().values(), lambda x: x[x != 0]),
    row("add", lambda s, v: s.sub(coo(v, OTHERS), alpha=3), lambda x, v: x - 3 * dense(v, OTHERS), ((6,), (3,))),
    row("add to dense", lambda s, x: x + s, shapes=MATRIX),
    row("mul", lambda s, v: s * coo(v, OTHERS), lambda x, v: x * dense(v, OTHERS), ((6,), (3,))),
    row("mul by dense", lambda s, x: x * s / 3, shapes=((6, 3), (4, 1))),
    row("in place", lambda s: s.clone().mul_(2).add_(s).div_(4), lambda x: x * 0.75),
    row("functions", lambda s: (-s).sin() ** 2, lambda x: np.sin(x) ** 2),
    row("sum", lambda s: torch.sparse.sum(s, (0, 2)), lambda x: x.sum((0, 2)), HYBRID),
    row("sum to dense", lambda s: s.sum((0, 1)), shapes=HYBRID),
    row("softmax", lambda s: torch.sparse.softmax(s, 0), lambda x: softmax(x, 0), HYBRID),
    row("log_softmax", lambda s: torch.sparse.log_softmax(s, 1), lambda x: np.log(softmax(x, 1) + (x == 0))),
    row("select", lambda s: s[2], shapes=HYBRID),
    row("index_select", lambda s: s.index_select(1, longs(s._values(), [3, 1, 3])), lambda x: x[:, [3, 1, 3]]),
    row("stack", lambda s: torch.stack([s, s.t()], 1), lambda x: np.stack([x, x.T], 1)),
    row("cat", lambda s: torch.cat([s, s * 2], 2), lambda x: np.concatenate([x, x * 2], 2), HYBRID),
    row("mask", lambda s, x: x.sparse_mask(s.coalesce()), lambda s, x: x * (s != 0), MATRIX),
    row("bmm", lambda s, x: torch.stack([s, s.t()]).bmm(x), lambda s, x: np.stack([s, s.T]) @ x, ((6,), (2, 4, 3))),
    row("mm of two", lambda s: torch.sparse.mm(s, s.t()), lambda x: x @ x.T),
    row("addmm", lambda s, x: torch.sparse.addmm(x, s, x, beta=2), lambda s, x: 2 * x + s @ x, MATRIX),
    row(
        "sampled_addmm",
        lambda s, x: torch.sparse.sampled_addmm(s.to_sparse_csr(), x, x * x),
        lambda s, x: s + (s != 0) * (x @ (x * x)),
        MATRIX,
    ),
    row(
        "mm by mean",
        lambda s, x: torch.sparse.mm(s.to_sparse_csr(), x, "mean"),
        lambda s, x: s @ x / np.maximum((s != 0).sum(1, keepdims=True), 1),
        MATRIX,
    ),
    *(
        row(f"{name} as {layout}", call, shapes=((6,), shape), make=lambda v, to=layout: coo(v).to_sparse(layout=to))
        for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
        for name, call, shape in [
            ("matmul", lambda s, x: s @ x, (2, 4, 3)),
            ("mv", lambda s, x: s @ x, (4,)),
            ("dense matmul", lambda s, x: x @ s.T, (2, 3, 4)),
        ]
    ),
    Op(
        "sparse_csr_tensor",
        lambda x, v: torch.sparse_csr_tensor(longs(v, STARTS), longs(v, COLUMNS), v, (4, 4)) @ x,
        bags,
        BAGS,
        empty=BAGS,
        scalar=BAGS,
    ),
    Op(
        "embedding_bag with weights and padding",
        lambda x, v: F.embedding_bag(
            longs(v, COLUMNS), x, longs(v, STARTS[:-1]), mode="sum", per_sample_weights=v, padding_idx=3
        ),
        lambda x, v: bags(x, v * (COLUMNS != 3)),
        BAGS,
        empty=BAGS,
        scalar=BAGS,
    ),
]
