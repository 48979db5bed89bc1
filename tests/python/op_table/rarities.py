import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from op_table import Op

CLASSES = np.array([2, 0, 3, 1, 0])


def fixed(name, call, reference, shapes, **options):
    return Op(name, call, reference, shapes, **{"empty": shapes, "scalar": False, **options})


def with_diagonal(x):
    y = x.copy()
    np.fill_diagonal(y, 7, wrap=True)
    return y


def histogram(x, weight):
    counts, edges = np.histogram(x, 3, (-1, 1.5), weights=weight, density=True)
    return [counts, edges]


def histogramdd(x):
    counts, edges = torch.histogramdd(x, [2, 3])
    return [counts, *edges]


def taps(x, w, bias):
    padded = np.pad(x, [(1, 1), (0, 0), (0, 0)])
    return sum(padded[i : i + len(x)] @ w[i] for i in range(3)) + bias


def input_grad(w, g):
    return np.stack([sum(np.pad(g[n].T @ w[..., i], [(i, 2 - i), (0, 0)]).T for i in range(3)) for n in range(len(g))])


def weight_grad(x, g):
    return np.stack([np.einsum("nol,ncl->oc", g, x[..., i : i + 4]) for i in range(3)], -1)


def classified(chunk):
    def call(x, w, bias):
        options = chunk and nn.LinearCrossEntropyOptions(batch_chunk_size=chunk)
        target, weight = torch.tensor(CLASSES, device=x.device), x.new_tensor([1, 2, 3, 4])
        return F.linear_cross_entropy(x, w, target, linear_bias=bias, weight=weight, ignore_index=3, options=options)

    def reference(x, w, bias):
        logits, shares = x @ w.T + bias, (CLASSES + 1) * (CLASSES != 3)
        return (np.log(np.exp(logits).sum(1)) - logits[range(5), CLASSES]) @ shares / shares.sum()

    return fixed(f"linear_cross_entropy {chunk}", call, reference, ((5, 3), (4, 3), (4,)))


def grouped(name, reference, *shapes):
    return fixed(
        f"grouped_mm {name}",
        lambda a, b: F.grouped_mm(a, b, offs=torch.tensor([1, 4], dtype=torch.int32, device=a.device)),
        reference,
        shapes,
    )


def strided_scatter(x, values):
    y = x.copy().ravel()
    y[1:6:2] = values
    return y.reshape(x.shape)


def by_channel(x):
    scales, zeros = x.new_tensor([0.5, 0.25, 0.125]).float(), x.new_tensor([0, 1, 2]).int()
    return torch.fake_quantize_per_channel_affine(x, scales, zeros, 0, -3, 3)


def on_levels(x, scale=0.25, zero=1):
    return (np.clip(np.round(x / scale) + zero, -3, 3) - zero) * scale


def hashed(x):
    return np.bitwise_xor.reduce(x.view(np.int64), 1) >> 32


OPS = [
    fixed("fill_diagonal_", lambda x: x.clone().fill_diagonal_(7, True), with_diagonal, ((7, 2),)),
    fixed("fill_diagonal_ cube", lambda x: x.clone().fill_diagonal_(7), with_diagonal, ((3, 3, 3),)),
    fixed("slice_copy", lambda x: torch.slice_copy(x, 1, 1, None, 2), lambda x: x[:, 1::2], ((3, 4),)),
    fixed(
        "view_as_real_copy",
        lambda x: torch.view_as_real_copy(torch.complex(x, -x)),
        lambda x: np.stack([x, -x], -1),
        ((3,),),
        scalar=True,
    ),
    fixed(
        "view_as_complex_copy", lambda x: torch.view_as_complex_copy(x.contiguous()).imag, lambda x: x[:, 1], ((3, 2),)
    ),
    Op("detach_copy", torch.detach_copy, np.copy, differentiable=False),
    fixed("chain_matmul", torch.chain_matmul, lambda a, b, c: a @ b @ c, ((4, 2), (2, 5), (5, 1))),
    fixed("conv_tbc", lambda x, w, bias: torch.conv_tbc(x, w, bias, 1), taps, ((5, 2, 3), (3, 3, 4), (4,))),
    fixed("conv1d_input", lambda w, g: nn.grad.conv1d_input((2, 3, 6), w, g), input_grad, ((5, 3, 3), (2, 5, 4))),
    fixed("conv1d_weight", lambda x, g: nn.grad.conv1d_weight(x, (5, 3, 3), g), weight_grad, ((2, 3, 6), (2, 5, 4))),
    classified(None),
    classified(2),
    grouped("rows", lambda a, b: np.vstack([a[:1] @ b[0], a[1:] @ b[1]]), (4, 3), (2, 3, 5)),
    grouped("columns", lambda a, b: np.hstack([a[0] @ b[:, :1], a[1] @ b[:, 1:]]), (2, 5, 3), (3, 4)),
    grouped("sums", lambda a, b: np.stack([a[:, :1] @ b[:1], a[:, 1:] @ b[1:]]), (3, 4), (4, 5)),
    fixed(
        "as_strided_scatter",
        lambda x, values: x.contiguous().as_strided_scatter(values, (3,), (2,), 1),
        strided_scatter,
        ((3, 4), (3,)),
    ),
    fixed(
        "histogram",
        lambda x, weight: torch.histogram(x, 3, range=(-1, 1.5), weight=weight, density=True),
        histogram,
        ((6, 5), (6, 5)),
        differentiable=False,
        scalar=((6, 5), (6, 5)),
    ),
    fixed(
        "histogramdd",
        histogramdd,
        lambda x: [np.histogramdd(x, [2, 3])[0], *np.histogramdd(x, [2, 3])[1]],
        ((20, 2),),
        differentiable=False,
    ),
    fixed("hash_tensor", lambda x: x.hash_tensor(1).view(torch.int64) >> 32, hashed, ((3, 4),), differentiable=False),
    Op(
        "fake_quantize_per_tensor_affine",
        lambda x: torch.fake_quantize_per_tensor_affine(x, 0.25, 1, -3, 3),
        on_levels,
        differentiable=False,
    ),
    fixed(
        "fake_quantize_per_channel_affine",
        by_channel,
        lambda x: on_levels(x, np.array([[0.5], [0.25], [0.125]]), np.array([[0], [1], [2]])),
        ((3, 4),),
        differentiable=False,
    ),
]
