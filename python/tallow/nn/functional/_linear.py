"""Linear maps, tables of vectors, and distances."""

from __future__ import annotations

import itertools

from tallow import _core
from tallow._C import Tensor, cosine_similarity, pairwise_distance, pdist
from tallow._C import nn_bilinear as bilinear
from tallow._C import nn_embedding as embedding
from tallow._C import nn_embedding_bag as embedding_bag
from tallow._C import nn_linear as linear
from tallow._C import nn_one_hot as one_hot

__all__ = [
    "bilinear",
    "cosine_similarity",
    "embedding",
    "embedding_bag",
    "grouped_mm",
    "linear",
    "one_hot",
    "pairwise_distance",
    "pdist",
]


def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: _core.dtype | None = None,
) -> Tensor:
    """A product for each group, as a mixture of experts needs. The host waits for `offs`, where the groups end.

    An operand of 3 dimensions has a matrix for each group. Then the groups cut the other's rows, or its columns, and
    what lies past the last is zero. Of two matrices they cut the dimension that is summed.
    """
    ranks = mat_a.ndim, mat_b.ndim
    if not {2, 3} >= set(ranks) or (offs is None) != (ranks == (3, 3)):
        raise RuntimeError("grouped_mm: expected 2 or 3 dimensions in each operand, and offs unless both have 3")
    if bias is not None:
        raise NotImplementedError("grouped_mm: a bias is not supported")
    if offs is None:
        return mat_a.bmm(mat_b).to(out_dtype)
    ends, length = offs.tolist(), len(mat_a) if ranks == (2, 3) else mat_b.shape[ranks == (3, 2)]
    lengths = [end - start for start, end in itertools.pairwise([0, *ends, length])]
    if ranks == (2, 2):
        pairs = zip(mat_a.split(lengths, 1)[:-1], mat_b.split(lengths))
        return _core.stack([a.mm(b) for a, b in pairs]).to(out_dtype)
    if ranks == (3, 2):
        return grouped_mm(mat_b.mT, mat_a.mT, offs=offs, out_dtype=out_dtype).mT.contiguous()
    if len(ends) != len(mat_b):
        raise RuntimeError(f"grouped_mm: there are {len(ends)} offsets for {len(mat_b)} matrices")
    products = [rows.mm(matrix) for rows, matrix in zip(mat_a.split(lengths), mat_b)]
    return _core.cat([*products, products[0].new_zeros(lengths[-1], mat_b.shape[2])]).to(out_dtype)
