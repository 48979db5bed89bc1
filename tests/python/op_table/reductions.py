import numpy as np
import torch
import torch.nn.functional as F

from op_table import Op, same_name


def last(reference):
    """The reference along the last axis, which PyTorch lets a tensor with no dimensions have too."""

    def along(x):
        results = reference(x.reshape(x.shape or 1))
        several = results if isinstance(results, tuple) else (results,)
        return tuple(result if x.ndim else np.reshape(result, ()) for result in several)

    return along


def rowwise(name, reference, *arguments, **options):
    return Op(name, lambda x: getattr(torch, name)(x, *arguments, -1), last(reference), **options)


def ranked(x, rank):
    return np.sort(x)[..., rank], np.argsort(x)[..., rank]


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def running(extreme):
    def scan(x):
        values = extreme.accumulate(x, -1)
        return values, np.maximum.accumulate(np.where(values == x, np.arange(x.shape[-1]), 0), -1)

    return scan


def length(x, order=2, **options):
    return np.linalg.norm(x, order, -1, **options)


def attention(q, k, v, mask=0):
    return softmax(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]) + mask) @ v


def product(name, reference, *shapes, **options):
    return Op(name, getattr(torch, name), reference, shapes, **{"scalar": False, **options})


def blend(name, multiply, *shapes, **options):
    def call(x, a, b):
        return getattr(torch, name)(x, a, b, beta=2, alpha=3)

    return Op(name, call, lambda x, a, b: 2 * x + 3 * multiply(a, b), shapes, scalar=False, **options)


def einsum(equation, *shapes, **options):
    return Op(
        f"einsum {equation}",
        lambda *x: torch.einsum(equation, *x),
        lambda *x: np.einsum(equation, *x),
        shapes,
        scalar=False,
        **options,
    )


PAIR, HEADS = ((3, 4), (3, 4)), ((2, 2, 3, 4), (2, 2, 5, 4), (2, 2, 5, 4))

OPS = [
    *same_name("sum prod mean nansum nanmean"),
    *same_name("max min amax amin", empty=False),
    *same_name("argmax argmin", empty=False, differentiable=False),
    *same_name("any all count_nonzero", differentiable=False),
    *same_name("diff trace", scalar=False),
    *(rowwise(name, lambda x, name=name: getattr(np, name)(x, -1)) for name in ("cumsum", "cumprod")),
    rowwise("logsumexp", lambda x: np.logaddexp.reduce(x, -1)),
    rowwise("logcumsumexp", lambda x: np.logaddexp.accumulate(x, -1)),
    rowwise("cummax", running(np.maximum)),
    rowwise("cummin", running(np.minimum)),
    rowwise("softmax", softmax),
    rowwise("log_softmax", lambda x: np.log(softmax(x))),
    Op("softmin", lambda x: F.softmin(x, -1), last(lambda x: softmax(-x))),
    rowwise("var", lambda x: x.var(-1, ddof=1)),
    rowwise("std", lambda x: x.std(-1, ddof=1)),
    rowwise("var_mean", lambda x: (x.var(-1, ddof=1), x.mean(-1))),
    rowwise("std_mean", lambda x: (x.std(-1, ddof=1), x.mean(-1))),
    Op("max along", lambda x: x.max(-1), last(lambda x: ranked(x, -1))),
    Op("min along", lambda x: x.min(-1), last(lambda x: ranked(x, 0))),
    Op("aminmax", lambda x: x.aminmax(dim=-1), last(lambda x: (x.min(-1), x.max(-1)))),
    rowwise("sort", lambda x: ranked(x, slice(None))),
    rowwise("argsort", np.argsort, differentiable=False),
    Op("msort", torch.msort, last(lambda x: np.sort(x, 0))),
    rowwise("topk", lambda x: ranked(x, [-1, -2]), 2, scalar=False),
    Op("topk of many", lambda x: x.topk(3, largest=False), lambda x: ranked(x, [0, 1, 2]), ((2, 2100),), scalar=False),
    rowwise("kthvalue", lambda x: ranked(x, 1), 2, scalar=False),
    *(rowwise(name, lambda x: ranked(x, (x.shape[-1] - 1) // 2)) for name in ("median", "nanmedian")),
    Op("median of all", torch.median, lambda x: np.median(x), ((3, 5),)),
    rowwise("mode", lambda x: ranked(x, 0)),
    *(rowwise(name, lambda x: np.quantile(x, 0.4, -1), 0.4, empty=False) for name in ("quantile", "nanquantile")),
    Op(
        "unique",
        lambda x: x.round().unique(return_counts=True),
        lambda x: np.unique(x.round(), return_counts=True),
        differentiable=False,
    ),
    Op("unique_consecutive", lambda x: x.repeat_interleave(2).unique_consecutive(), np.ravel, differentiable=False),
    Op(
        "isin",
        lambda a, b: torch.isin(a.long(), b.long()),
        lambda a, b: np.isin(a.astype(int), b.astype(int)),
        ((3, 4), (40,)),
        (0, 60),
        False,
    ),
    Op(
        "searchsorted",
        lambda a, b: torch.searchsorted(a.sort()[0], b),
        lambda a, b: np.searchsorted(np.sort(a), b),
        ((7,), (3, 4)),
        differentiable=False,
        scalar=False,
    ),
    Op(
        "bucketize",
        lambda a, b: torch.bucketize(b, a.sort()[0]),
        lambda a, b: np.searchsorted(np.sort(a), b),
        ((7,), (3, 4)),
        differentiable=False,
        scalar=False,
    ),
    Op(
        "bincount",
        lambda x: x.long().bincount(),
        lambda x: np.bincount(x.astype(int)),
        ((9,),),
        (0, 5),
        False,
        scalar=False,
    ),
    Op("histc", lambda x: x.histc(4, -1, 1), lambda x: np.histogram(x, 4, (-1, 1))[0], differentiable=False),
    Op("trapezoid", torch.trapezoid, lambda y, x: ((y[:, 1:] + y[:, :-1]) * np.diff(x)).sum(1) / 2, PAIR, scalar=False),
    *(rowwise("norm", lambda x, p=p: length(x, p), p) for p in (1, 2, 3, np.inf)),
    Op("matrix_norm", lambda x: torch.linalg.matrix_norm(x, 1), lambda x: abs(x).sum(0).max(), scalar=False),
    Op("normalize", F.normalize, lambda x: x / length(x, keepdims=True), scalar=False),
    Op("renorm", lambda x: x.renorm(2, 0, 0.1), lambda x: x * 0.1 / (length(x, keepdims=True) + 1e-7), scalar=False),
    Op("dist", torch.dist, lambda a, b: length(np.ravel(a - b)), PAIR),
    product("cdist", lambda a, b: length(a[:, None] - b), (3, 4), (5, 4)),
    product("pdist", lambda x: length(x[:, None] - x)[np.triu_indices(len(x), 1)], (3, 4)),
    Op("pairwise_distance", F.pairwise_distance, lambda a, b: length(a - b + 1e-6), PAIR, scalar=((4,), (4,))),
    product("cosine_similarity", lambda a, b: (a * b).sum(1) / length(a) / length(b), *PAIR),
    *(product(name, np.dot, (4,), (4,)) for name in ("dot", "vdot")),
    product("mm", np.matmul, (3, 3), (3, 4), empty=((2, 0), (0, 4))),
    product("mv", np.matmul, (3, 4), (4,), empty=((0, 4), (4,))),
    product("bmm", np.matmul, (2, 3, 4), (2, 4, 2)),
    product("matmul", np.matmul, (2, 1, 3, 4), (1, 3, 4, 2)),
    product("outer", np.outer, (3,), (4,)),
    product("inner", np.inner, *PAIR, scalar=True),
    product("kron", np.kron, (2, 3), (2,), scalar=True),
    Op("cross", torch.linalg.cross, np.cross, ((2, 3), (2, 3)), scalar=False),
    product("tensordot", np.tensordot, (2, 3, 4), (3, 4, 2), empty=((2, 0, 4), (0, 4, 2))),
    blend("addmm", np.matmul, (3, 2), (3, 4), (4, 2), empty=((3, 2), (3, 0), (0, 2))),
    blend("addmv", np.matmul, (3,), (3, 4), (4,), empty=((0,), (0, 4), (4,))),
    blend("addr", np.outer, (3, 1), (3,), (4,)),
    blend("baddbmm", np.matmul, (2, 3, 1), (2, 3, 4), (2, 4, 2)),
    blend("addbmm", lambda a, b: (a @ b).sum(0), (3, 2), (2, 3, 4), (2, 4, 2), empty=((3, 2), (0, 3, 4), (0, 4, 2))),
    einsum("bij,bjk,bk->ib", (2, 3, 4), (2, 4, 5), (2, 5)),
    einsum("...ii,...j", (2, 3, 3), (1, 4)),
    Op("linear", F.linear, lambda x, w, b: x @ w.T + b, ((2, 3, 4), (5, 4), (5,)), scalar=False),
    Op("bilinear", F.bilinear, lambda a, b, w: np.einsum("bm,omn,bn->bo", a, w, b), (*PAIR, (2, 4, 4)), scalar=False),
    Op("scaled_dot_product_attention", F.scaled_dot_product_attention, attention, (*HEADS, (2, 1, 3, 5)), scalar=False),
]
