"""Attention."""

import numpy as np
import torch
import torch.nn.functional as F

from . import Row


def attended(query, key, value, seen=True):
    weights = np.exp(query @ key.swapaxes(-1, -2) / query.shape[-1] ** 0.5) * seen
    return weights / weights.sum(-1, keepdims=True) @ value


def attention(paths, shape, *mask, **options):
    return Row(paths, F.scaled_dot_product_attention, attended, (shape, shape, shape, *mask), **options)


PADDING = np.arange(512) < np.reshape([512, 200], (2, 1, 1, 1))

ROWS = [
    attention("cpu: attention by heads", (3, 6, 37, 24)),
    attention("cpu: attention in parts of a head", (1, 1, 301, 24)),
    attention("cuda: attention by cuDNN", (2, 4, 512, 64), dtype=torch.float16),
    attention("cuda: attention copies a shared mask row", (2, 4, 512, 64), PADDING, dtype=torch.bfloat16),
]
