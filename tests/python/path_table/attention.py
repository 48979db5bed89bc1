"""Attention."""

import functools

import numpy as np
import torch
import torch.nn.functional as F

from . import Row, setting


def attended(query, key, value, seen=True):
    weights = np.exp(query @ key.swapaxes(-1, -2) / query.shape[-1] ** 0.5) * seen
    return weights / weights.sum(-1, keepdims=True) @ value


def attention(paths, shape, *mask, **options):
    return Row(paths, F.scaled_dot_product_attention, attended, (shape, shape, shape, *mask), **options)


def few_queries(device):
    """The path is for inference; groups of heads go together where there are many, and else one by one."""
    torch.manual_seed(0)
    cases = [(torch.float32, 40, 1, 21, 1e-5), (torch.float32, 1, 11, 64, 1e-5), (torch.bfloat16, 40, 3, 43, 2e-2)]
    for dtype, batch, queries, width, tolerance in cases:
        query = torch.randn(batch, queries, 6, width, dtype=dtype).transpose(1, 2)
        key, value = torch.randn(2, batch, 2, 50, width, dtype=dtype)[..., :45, :]
        arrays = [query.double().numpy(), *(t.repeat_interleave(3, 1).double().numpy() for t in (key, value))]
        mask = torch.rand(batch, 6, queries, 45) < 0.7
        for options, seen in ({"attn_mask": mask}, mask.numpy()), ({"is_causal": True}, np.tri(queries, 45)):
            got = F.scaled_dot_product_attention(query, key, value, enable_gqa=True, **options)
            np.testing.assert_allclose(got.double().numpy(), attended(*arrays, seen), atol=tolerance)


def allowing_tf32():
    return setting(torch.backends.cuda.matmul, "allow_tf32", True)


PADDING = np.arange(512) < np.reshape([512, 200], (2, 1, 1, 1))

ROWS = [
    attention("cpu: attention by heads", (3, 6, 37, 24)),
    attention("cpu: attention in parts of a head", (1, 1, 301, 24)),
    attention("cpu: attention's gradient in parts of a head", (1, 2, 1201, 24)),
    attention(
        "cpu: attention leaves out hidden keys", (2, 2, 110, 24), PADDING[..., 150:260] & np.tri(110, dtype=bool)
    ),
    attention("cpu: attention leaves out hidden keys", (2, 2, 110, 24), PADDING[..., 150:260], note="padding"),
    Row("cpu: attention of few queries", few_queries),
    *[
        Row(
            "cpu: attention finds its mask's gradient",
            functools.partial(F.scaled_dot_product_attention, is_causal=causal),
            lambda q, k, v, bias, causal=causal: attended(q, k, v, np.exp(bias) * np.tri(101, k=0 if causal else 101)),
            (*[(2, 3, 101, 24)] * 3, shape),
            dtype,
            note=f"{shape} {dtype}",
        )
        for shape, causal, dtype in [
            ((3, 101, 101), False, torch.float32),
            ((2, 1, 1, 101), True, torch.float32),
            ((2, 3, 101, 101), True, torch.bfloat16),
        ]
    ],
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
