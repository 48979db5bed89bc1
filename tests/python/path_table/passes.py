"""Maps and reduces, and the ways in which they share a launch."""

import numpy as np
import torch
import torch.nn.functional as F

from path_table import Row


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def group_norm_of_channels_last(x, weight):
    return F.group_norm(x.contiguous(memory_format=torch.channels_last), 3, weight)


def sums_of_squares(*vectors):
    return torch.stack([vector.square().sum() for vector in vectors])


def down_the_middle(path, shape):
    return Row(
        path,
        lambda x: torch.stack([x.sum(1), x.max(1).values, x.var(1), x[..., 1:].mean(1).sum() + x[:, 0]]),
        lambda x: np.stack([x.sum(1), x.max(1), x.var(1, ddof=1), x[..., 1:].mean(1).sum() + x[:, 0]]),
        (shape,),
        note=str(shape),
    )


def shares_of(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


ROWS = [
    *[
        Row("cpu: softmax of widened rows", call, formula, ((150, 333),), dtype, note=note)
        for note, dtype, call, formula in [
            ("bfloat16", torch.bfloat16, lambda x: x.softmax(1), shares_of),
            ("to float32", torch.float16, lambda x: x.softmax(1, dtype=torch.float32), shares_of),
            ("logarithm", torch.float16, lambda x: x.log_softmax(1), lambda x: np.log(shares_of(x))),
        ]
    ],
    *[
        down_the_middle("cpu: reduce reads slabs in place", shape)
        for shape in [(5, 301, 13), (90, 9, 50), (2, 3, 2052)]
    ],
    *[down_the_middle("any: reduce takes a few adjacent runs one by one", (9, 2100, inner)) for inner in (2, 3, 7)],
    Row(
        "any: row phases",
        lambda x, w: F.layer_norm(x, (300,), w),
        lambda x, w: standardised(x, 1) * w,
        [(200, 300), (300,)],
    ),
    Row(
        "any: group norm by channels",
        group_norm_of_channels_last,
        lambda x, w: standardised(x.reshape(2, 3, -1), 2).reshape(x.shape) * w[:, None, None],
        [(2, 12, 9, 7), (12,)],
    ),
    Row(
        "any: one program over a list",
        sums_of_squares,
        lambda *vectors: np.array([(vector**2).sum() for vector in vectors]),
        [(5,), (300_001,), (1000,), (40_000,)],
    ),
    Row(
        "any: cat of pieces of one storage",
        lambda x, y: torch.cat([y, *x.split(4, 1)[::2], x[:, :0], *y.split(1, 1)], 1),
        lambda x, y: np.concatenate([y, x[:, np.arange(43) // 4 % 2 == 0], y], 1),
        [(37, 43), (37, 3)],
    ),
    Row(
        "cpu: map of a few elements at once",
        lambda a, b: (a * b - 2).exp().lerp(a, 0.25) / b[1, 2],
        lambda a, b: (0.75 * np.exp(a * b - 2) + 0.25 * a) / b[1, 2],
        [(3, 5), (3, 5)],
    ),
    Row("cpu: gemm with an epilogue", lambda a, b: (a @ b).tanh(), lambda a, b: np.tanh(a @ b), [(200, 4), (4, 600)]),
    Row(
        "cuda: matmul adds a matrix",
        lambda a, b, c: a @ b + c,
        lambda a, b, c: a @ b + c,
        [(64, 32), (32, 48), (64, 48)],
    ),
    Row(
        "cuda: matmul takes a map as its bias",
        lambda a, b, c: a @ b + c,
        lambda a, b, c: a @ b + c,
        [(64, 32), (32, 48), (48,)],
    ),
    Row(
        "cuda: gather within a map",
        lambda table, w: (table[torch.arange(-300, 3900, device=w.device) % 400 - 100] * w).tanh(),
        lambda table, w: np.tanh(table[np.arange(-300, 3900) % 400 - 100] * w),
        [(300, 64), (4200, 1)],
    ),
    Row(
        "cuda: phases with the row in registers",
        lambda x, y: (x + y).softmax(1) * y,
        lambda x, y: np.exp(x + y) / np.exp(x + y).sum(1, keepdims=True) * y,
        [(700, 520), (700, 520)],
    ),
    Row("cuda: reduce of odd rows", lambda x: x.square().sum(1), lambda x: (x * x).sum(1), [(3000, 49)]),
    Row("cuda: reduce of single columns", lambda x: x.square().sum(0), lambda x: (x * x).sum(0), [(900, 147)]),
    Row("cuda: map whose rows share loads", torch.mul, np.multiply, [(3000, 520), (520,)]),
    Row("cuda: map with spread lanes", lambda x: x[::3].exp(), lambda x: np.exp(x[::3]), [(30_000,)]),
    Row("cuda: copy by transposed tiles", lambda x: x.t().contiguous(), np.transpose, [(130, 70)]),
    Row("cuda: reduce of split rows", lambda x: x.square().sum(1), lambda x: (x * x).sum(1), [(3, 100_003)]),
    Row("cuda: reduce of split columns", lambda x: x.square().sum(0), lambda x: (x * x).sum(0), [(20_003, 20)]),
]
