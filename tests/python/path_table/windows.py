"""Convolution, pooling and resizing."""

import contextlib
import functools
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view

from . import Row, four_threads, gpu_memory, setting, whole_numbers, with_amx

HALF, BRAIN, DOUBLE = torch.float16, torch.bfloat16, torch.float64


def convolved(x, w, stride=1, padding=0, dilation=1, groups=1):
    dims = x.ndim - 2
    x = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * dims)
    outs = [(size - (taps - 1) * dilation - 1) // stride + 1 for size, taps in zip(x.shape[2:], w.shape[2:])]
    y = 0
    for tap in np.ndindex(w.shape[2:]):
        met = x[
            :, :, *(slice(t * dilation, t * dilation + (out - 1) * stride + 1, stride) for t, out in zip(tap, outs))
        ]
        y = y + w[:, :, *tap].reshape(groups, -1, w.shape[1]) @ met.reshape(len(x), groups, w.shape[1], -1)
    return y.reshape(len(x), len(w), *outs)


def conv(paths, x, w, stride=1, padding=0, dilation=1, groups=1, **options):
    window = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    call = [F.conv1d, F.conv2d, F.conv3d][len(x) - 3]
    return Row(paths, functools.partial(call, **window), functools.partial(convolved, **window), (x, w), **options)


def an_infinity_stays_in_its_windows(device):
    x = torch.randn(2, 32, 16, 16)
    x[0, 0, 5, 5] = torch.inf
    w = torch.rand(32, 32, 3, 3) + 0.5
    expected = convolved(x.double().numpy(), w.double().numpy(), padding=1)
    np.testing.assert_allclose(F.conv2d(x, w, padding=1).numpy(), expected, atol=1e-3)


def pool(paths, x, maximum, interleaved=False, window=(3, 3), stride=2, **options):
    def call(x):
        x = x.contiguous(memory_format=torch.channels_last) if interleaved else x
        return (F.max_pool2d if maximum else F.avg_pool2d)(x, window, stride)

    def formula(x):
        return (np.max if maximum else np.mean)(
            sliding_window_view(x, window, (2, 3))[:, :, ::stride, ::stride], axis=(4, 5)
        )

    return Row(paths, call, formula, (x,), **options)


def resize(paths, x, size, interleaved=False, **options):
    def call(x):
        x = x.contiguous(memory_format=torch.channels_last) if interleaved else x
        return F.interpolate(x, size, mode="bilinear", antialias=size[0] < x.shape[2] or size[1] < x.shape[3])

    def triangles(old, new):
        distances = np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new
        weights = np.maximum(1 - abs(distances) / max(old / new, 1), 0)
        return weights / weights.sum(1, keepdims=True)

    def formula(x):
        return triangles(x.shape[2], size[0]) @ x @ triangles(x.shape[3], size[1]).T

    return Row(paths, call, formula, (x,), **options)


def sampled(x, grid):
    """Bilinear, with aligned corners and zeros outside."""
    across, down = (
        np.maximum(1 - abs((grid[..., i, None] + 1) * (size - 1) / 2 - np.arange(size)), 0)
        for i, size in enumerate(x.shape[:1:-1])
    )
    return np.einsum("ncyx,nhwy,nhwx->nchw", x, down, across, optimize=True)


def grid_sample(x, grid):
    return F.grid_sample(x, grid, align_corners=True)


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def pool_past_two_billion(device):
    x = torch.zeros(2049, 1, 1024, 1024, dtype=HALF, device=device)
    x[-1] = last = torch.randint(0, 9, (1, 1024, 1024), device=device).half()
    y = F.avg_pool2d(x.requires_grad_(), 2)
    assert torch.equal(y[-1].cpu(), last.cpu().view(1, 512, 2, 512, 2).mean((2, 4)))
    y.backward(y.detach())
    assert torch.equal(x.grad[-1, :, ::2, 1::2], y[-1] / 4)


def no_tf32():
    return setting(torch.backends.cudnn, "allow_tf32", False)


def no_cudnn():
    return setting(torch.backends.cudnn, "enabled", False)


def conv_past_two_billion(device):
    x = torch.zeros(65, 32, 1024, 1024, dtype=HALF, device=device)
    patch, w = whole_numbers(-1, 2, 1, 32, 4, 4), whole_numbers(-1, 2, 32, 32, 3, 3)
    x[0, :, :4, :4] = x[-1, :, :4, :4] = torch.from_numpy(patch[0]).to(device)
    weight = torch.from_numpy(w).to(device, HALF).requires_grad_()
    y = F.conv2d(x.requires_grad_(), weight)
    small = [
        torch.from_numpy(t).double().requires_grad_() for t in (np.pad(patch, [(0, 0), (0, 0), (0, 4), (0, 4)]), w)
    ]
    expected = F.conv2d(*small)
    expected.backward(expected.detach().sign())
    y.backward(y.detach().sign())
    assert torch.equal(y[-1:, :, :6, :6].cpu().double(), expected)
    assert torch.equal(x.grad[-1:, :, :8, :8].cpu().double(), small[0].grad)
    assert torch.equal(weight.grad.cpu().double(), 2 * small[1].grad)


def too_large_to_unfold(x, w):
    with pytest.warns(UserWarning, match="slow direct kernel"):
        y = F.conv1d(x, w)
    with warnings.catch_warnings(action="error"):
        assert torch.equal(F.conv1d(x, w), y)
    return y


def long_correlation(x, w):
    length = x.shape[-1]
    return np.fft.irfft(np.fft.rfft(x) * np.fft.rfft(w, length).conj())[..., : length - w.shape[-1] + 1]


ROWS = [
    Row(
        ("any: a storage moves into hidden order", "any: a view settles a hidden order"),
        lambda x, w: F.conv2d(x, w).view(2, -1) * x.view(2, -1)[:, :75],
        lambda x, w: convolved(x, w).reshape(2, -1) * x.reshape(2, -1)[:, :75],
        ((2, 4, 6, 6), (3, 4, 2, 2)),
        dtype=DOUBLE,
    ),
    conv(("cpu: conv by gemm", "cpu: gemm gathers patches as rows"), (2, 100, 9, 30), (24, 100, 2, 3), padding=1),
    conv("cpu: conv by gemm", (2, 12, 5, 6, 7), (18, 6, 2, 3, 2), dilation=2, groups=2, dtype=DOUBLE, note="3-d"),
    conv("cpu: conv patches as a plain matrix", (2, 20, 7, 7), (24, 20, 1, 1)),
    conv("cpu: conv input gradient in phases", (2, 20, 11, 12), (24, 20, 3, 3), stride=2, padding=1),
    conv("cpu: conv input gradient with gaps", (2, 20, 11, 12), (24, 20, 1, 1), stride=2),
    conv(("cpu: conv input gradient by scattering", "cpu: conv of a padded copy"), (3, 2, 20, 21), (16, 2, 7, 7), 2, 3),
    conv("cpu: conv depthwise", (2, 37, 9, 10), (37, 1, 3, 3), stride=2, padding=1, groups=37),
    conv("cpu: conv of narrow groups", (2, 36, 9, 10), (36, 4, 3, 3), padding=1, groups=9),
    conv("cpu: conv of few channels", (2, 3, 12, 83), (3, 1, 5, 5), padding=2, groups=3),
    conv("cpu: conv of few channels", (2, 1, 9, 70), (1, 1, 3, 2), dilation=2, dtype=DOUBLE, note="one"),
    conv("cpu: depthwise weight gradient in batches", (1, 2, 140_000), (2, 1, 2), groups=2),
    conv("cpu: conv with repeated channels", (2, 6, 9, 10), (18, 1, 3, 3), padding=1, groups=6),
    conv("cpu: conv of 16-bit floats", (2, 20, 9, 10), (24, 20, 3, 3), dtype=BRAIN),
    conv(
        ("cpu: conv by gemm", "cpu: gemm split"), (2, 70, 41, 37), (67, 70, 3, 3), 2, 1, within=with_amx, note="split"
    ),
    *[
        conv("cpu: conv of bfloat16 by AMX", x, w, *window, dtype=BRAIN, within=with_amx, note=str(w))
        for x, w, window in [
            ((2, 70, 41, 37), (67, 70, 3, 3), (2, 1)),
            ((3, 200, 15, 14), (300, 100, 1, 1), (1, 0, 1, 2)),
            ((2, 64, 5, 5), (65, 64, 2, 2), (3,)),
        ]
    ],
    conv(("cpu: conv by Winograd", "cpu: Winograd with kept filters"), (2, 32, 15, 14), (48, 32, 3, 3), padding=1),
    conv("cpu: Winograd in slices", (2, 80, 14, 15), (80, 80, 3, 3), padding=1),
    conv("cpu: Winograd weight gradient in parts", (4, 16, 34, 34), (16, 16, 3, 3)),
    Row("cpu: conv again after Winograd met an infinity", an_infinity_stays_in_its_windows),
    pool("cpu: pool planar", (2, 3, 19, 41), True),
    pool("cpu: pool planar", (2, 3, 19, 41), False, note="average"),
    *[
        pool("cpu: pool planar", (2, 3, 19, 61), maximum, window=window, stride=5, note=f"{window}-{maximum}")
        for window in [(4, 5), (2, 37)]
        for maximum in (True, False)
    ],
    pool("cpu: pool interleaved", (2, 37, 9, 11), True, True),
    pool("cpu: pool interleaved", (2, 37, 9, 11), False, True, note="average"),
    pool("cpu: pool gradient in slices of channels", (1, 70, 45, 45), True, True, within=four_threads),
    pool("cpu: pool of 16-bit floats", (2, 5, 9, 11), False, dtype=BRAIN),
    pool("cpu: pool of integers", whole_numbers(-99, 99, 2, 5, 9, 11), True),
    *[
        conv("cuda: conv by cuDNN", *shapes, dtype=dtype, within=no_tf32, note=f"{name}-{dtype}")
        for name, *shapes in [
            ("3x3", (8, 64, 28, 28), (64, 64, 3, 3), 1, 1),
            ("stem", (4, 3, 64, 64), (64, 3, 7, 7), 2, 3),
            ("1x1", (8, 128, 14, 14), (72, 128, 1, 1), 2),
            ("narrow groups", (4, 40, 28, 28), (40, 2, 5, 5), 1, 2, 1, 20),
            ("odd 3-d", (2, 6, 9, 10, 11), (10, 3, 3, 3, 3), 1, 2, 2, 2),
        ]
        for dtype in (torch.float32, DOUBLE, HALF, BRAIN)
    ],
    *[
        conv("cuda: conv by unfolding", *shapes, dtype=dtype, within=no_cudnn, note=f"{name}-{dtype}")
        for name, *shapes in [
            ("3x3", (3, 16, 13, 14), (24, 16, 3, 3), 2, 1),
            ("depthwise", (2, 5, 30), (10, 1, 4), 5, 2, 1, 5),
            ("grouped 3-d", (2, 6, 9, 10, 11), (8, 3, 3, 2, 3), 2, 1, 2, 2),
            ("one number", (1, 1, 1), (1, 1, 1)),
        ]
        for dtype in (torch.float32, BRAIN)
    ],
    *[
        conv("cuda: conv depthwise", x, (x[1] * times, 1, *taps), *window, groups=x[1], dtype=dtype, note=name)
        for name, dtype, x, times, taps, *window in [
            ("7x7", BRAIN, (3, 96, 28, 28), 1, (7, 7), 1, 3),
            ("7x7 in float32", torch.float32, (2, 37, 19, 32), 1, (7, 7)),
            ("3x3", HALF, (5, 144, 33, 18), 1, (3, 3), 1, 1),
            ("dilated", torch.float32, (2, 10, 23, 21), 1, (3, 3), 1, 4, 3),
            ("5x5 strided", BRAIN, (2, 40, 21, 22), 1, (5, 5), 2, 2),
            ("4x4 strided", torch.float32, (2, 6, 17, 18), 1, (4, 4), 2, 1),
            ("multiplied", torch.float32, (2, 20, 15, 14), 3, (3, 3)),
            ("13x13", torch.float32, (2, 3, 30, 41), 1, (13, 13), 1, 6),
            ("line", HALF, (2, 70, 100), 2, (31,), 1, 15),
            ("3-d", torch.float32, (2, 12, 7, 9, 11), 1, (3, 2, 4), 3, 1),
        ]
    ],
    conv("cuda: weight's gradient on a second stream", (12, 64, 28, 28), (64, 64, 3, 3), 1, 1, dtype=HALF),
    conv("cuda: conv in parts of the batch", (7, 4, 160, 160), (2, 4, 13, 13), within=no_cudnn),
    Row(
        ("cuda: conv in parts of the batch", "cuda: conv by cuDNN"),
        conv_past_two_billion,
        within=lambda: gpu_memory(26),
        note="large",
    ),
    Row(
        "cuda: conv by the direct kernel",
        too_large_to_unfold,
        long_correlation,
        ((1, 1, 100_000), (1, 1, 40_000)),
        within=no_cudnn,
        tolerance=1e-4,
    ),
    resize(("cpu: resize of slices side by side", "cpu: resize with casts"), (3, 7, 10, 300), (23, 77), dtype=HALF),
    resize("cpu: resize of slices side by side", (3, 7, 8, 300), (3, 400), note="float32"),
    resize("cpu: resize of slices side by side", (5, 3, 41, 9), (17, 30), True, dtype=DOUBLE, note="interleaved"),
    resize(("cuda: resize of packs", "cuda: resize of single elements"), (3, 7, 20, 32), (45, 12), dtype=HALF),
    resize("cpu: resize of slices side by side", (2, 2, 6, 5), (44, 91), note="enlarged"),
    resize("cuda: resize of single elements", (2, 2, 6, 5), (44, 91), note="enlarged"),
    Row(
        "cuda: resize with no table",
        lambda x: F.adaptive_avg_pool1d(x, 4),
        lambda x: np.stack([x[..., a:b].mean(-1) for a, b in [(0, 3), (2, 5), (5, 8), (7, 10)]], -1),
        ((2, 3, 10),),
    ),
    resize("cuda: resize of packs", (3, 8, 21, 9), (8, 30), True, note="interleaved"),
    resize("cuda: resize of single elements", (1, 3, 21, 9), (8, 31), dtype=DOUBLE),
    Row(
        "any: samples of interleaved images",
        lambda x, grid: grid_sample(x.contiguous(memory_format=torch.channels_last), grid),
        sampled,
        ((1, 19, 5, 6), (1, 47, 45, 2)),
        within=four_threads,
    ),
    Row("cuda: samples spread in order", grid_sample, sampled, ((2, 9, 5, 6), (2, 7, 9, 2)), within=deterministic),
    pool("cuda: pool of single channels", (2, 3, 19, 41), True),
    pool("cuda: pool of single channels", (2, 37, 9, 11), False, True, dtype=HALF, note="average"),
    pool("cuda: pool of packed channels", (2, 40, 19, 21), True, True),
    pool("cuda: pool of packed channels", (2, 40, 19, 21), False, True, dtype=BRAIN, note="average"),
    Row("cuda: pool with 64-bit offsets", pool_past_two_billion, within=lambda: gpu_memory(16)),
]
