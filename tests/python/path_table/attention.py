"""Attention."""

import numpy as np
import torch
import torch.nn.functional as F

from . import Row, setting


def attended(query, key, value, seen=True):
    weights = np.exp(query @ key.swapaxes(-1, -2) / query.shape[-1] ** 0.5) * seen
    return weights / weights.sum(-1, keepdims=True) @ value


def attention(paths, shape, *mask, **options):
    return Row(paths, F.scaled_dot_product_attention, attended, (shape, shape, shape, *mask), **options)


def allowing_tf32():
    return setting(torch.backends.cuda.matmul, "allow_tf32", True)


PADDING = np.arange(512) < np.reshape([512, 200], (2, 1, 1, 1))

ROWS = [
    attention("cpu: attention by heads", (3, 6, 37, 24)),
    attention("cpu: attention in parts of a head", (1, 1, 301, 24)),
    attention("cuda: attention in 16 bits", (2, 4, 301, 64), dtype=torch.float16),
    attention("cuda: attention by three TF32 products", (2, 4, 301, 64)),
    attention("cuda: attention in TF32", (2, 4, 301, 64), within=allowing_tf32, tolerance=2e-3),
    attention(
        ("cuda: attention surveys its mask", "cuda: attention reads its mask in pairs"),
        (2, 4, 512, 64),
        PADDING,
        dtype=torch.bfloat16,
    ),
    attention("cuda: attention finds wide gradients one by one", (2, 4, 301, 256), dtype=torch.bfloat16),
    Row(
        ("cuda: attention splits its keys", "cuda: attention stacks a group's single queries"),
        F.scaled_dot_product_attention,
        attended,
        ((2, 4, 1, 64), (2, 1, 3001, 64), (2, 1, 3001, 64)),
        dtype=torch.bfloat16,
    ),
]
