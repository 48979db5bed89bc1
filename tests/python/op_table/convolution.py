import itertools

import numpy as np
import torch.nn.functional as F

from op_table import Op


def windows(x, kernel, stride=1, padding=0, dilation=1, fill=0.0):
    """(batch, channels, *positions, *kernel)"""
    dims = len(kernel)
    x = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * dims, constant_values=fill)
    reach = [dilation * (size - 1) + 1 for size in kernel]
    view = np.lib.stride_tricks.sliding_window_view(x, reach, axis=tuple(range(2, 2 + dims)))
    return view[:, :, *[slice(None, None, stride)] * dims, *[slice(None, None, dilation)] * dims]


def conv(x, w, bias=0, groups=1, **geometry):
    places, taps = "xyz"[: x.ndim - 2], "ijk"[: x.ndim - 2]
    parts = zip(np.split(windows(x, w.shape[2:], **geometry), groups, 1), np.split(w, groups))
    y = np.concatenate([np.einsum(f"nc{places}{taps},oc{taps}->no{places}", *part) for part in parts], 1)
    return y + np.reshape(bias, (-1,) + (1,) * len(places))


def conv_transpose(x, w, stride, padding, output_padding, dilation=1):
    spread = [(size - 1) * stride + 1 for size in x.shape[2:]]
    full = [size + dilation * (k - 1) + output_padding for size, k in zip(spread, w.shape[2:])]
    y = np.zeros((len(x), w.shape[1], *full))
    for tap in np.ndindex(w.shape[2:]):
        reached = [slice(t * dilation, t * dilation + size, stride) for t, size in zip(tap, spread)]
        y[:, :, *reached] += np.einsum("nc...,co->no...", x, w[:, :, *tap])
    return y[:, :, *[slice(padding, size - padding) for size in full]]


def adaptive(x, size, reduce):
    y = np.zeros((*x.shape[:2], *size))
    for place in itertools.product(*map(range, size)):
        box = [slice(i * n // m, -(-(i + 1) * n // m)) for i, n, m in zip(place, x.shape[2:], size)]
        y[:, :, *place] = reduce(x[:, :, *box], axis=tuple(range(2, x.ndim)))
    return y


def batch_norm(x, w, b):
    axes = (0, 2, 3)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5) * w[:, None, None] + b[
        :, None, None
    ]


def image_op(name, call, reference, images, *others):
    return Op(name, call, reference, (images, *others), empty=((0, *images[1:]), *others), scalar=False)


IMAGES = (2, 4, 6, 5)

OPS = [
    image_op(
        "conv1d", lambda x, w: F.conv1d(x, w, dilation=2), lambda x, w: conv(x, w, dilation=2), (2, 3, 9), (4, 3, 3)
    ),
    image_op(
        "conv2d",
        lambda x, w, b: F.conv2d(x, w, b, 2, 1),
        lambda x, w, b: conv(x, w, b, stride=2, padding=1),
        IMAGES,
        (3, 4, 3, 3),
        (3,),
    ),
    image_op(
        "conv2d_groups", lambda x, w: F.conv2d(x, w, groups=2), lambda x, w: conv(x, w, groups=2), IMAGES, (6, 2, 2, 3)
    ),
    image_op(
        "conv2d_same",
        lambda x, w: F.conv2d(x, w, padding="same"),
        lambda x, w: conv(x, w, padding=1)[:, :, 1:],
        IMAGES,
        (3, 4, 2, 3),
    ),
    image_op(
        "conv3d",
        lambda x, w: F.conv3d(x, w, padding=1),
        lambda x, w: conv(x, w, padding=1),
        (2, 2, 3, 4, 3),
        (3, 2, 2, 3, 3),
    ),
    image_op(
        "conv_transpose1d",
        lambda x, w: F.conv_transpose1d(x, w, None, 1, 0, 1, dilation=2),
        lambda x, w: conv_transpose(x, w, 1, 0, 1, 2),
        (2, 3, 4),
        (3, 2, 3),
    ),
    image_op(
        "conv_transpose2d",
        lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1),
        lambda x, w: conv_transpose(x, w, 2, 1, 1),
        IMAGES,
        (4, 3, 3, 3),
    ),
    image_op(
        "conv_transpose3d",
        lambda x, w: F.conv_transpose3d(x, w, stride=2),
        lambda x, w: conv_transpose(x, w, 2, 0, 0),
        (1, 2, 2, 3, 2),
        (2, 3, 2, 2, 3),
    ),
    image_op(
        "max_pool1d",
        lambda x: F.max_pool1d(x, 2, 1, dilation=2),
        lambda x: windows(x, [2], dilation=2).max(-1),
        (2, 3, 7),
    ),
    image_op(
        "max_pool2d",
        lambda x: F.max_pool2d(x, 3, 2, 1),
        lambda x: windows(x, [3, 3], 2, 1, fill=-np.inf).max((-1, -2)),
        IMAGES,
    ),
    image_op(
        "max_pool3d", lambda x: F.max_pool3d(x, 2), lambda x: windows(x, [2] * 3, 2).max((-1, -2, -3)), (2, 2, 4, 3, 5)
    ),
    image_op("avg_pool1d", lambda x: F.avg_pool1d(x, 3, 2), lambda x: windows(x, [3], 2).mean(-1), (2, 3, 8)),
    image_op(
        "avg_pool2d", lambda x: F.avg_pool2d(x, 3, 2, 1), lambda x: windows(x, [3, 3], 2, 1).mean((-1, -2)), IMAGES
    ),
    image_op(
        "avg_pool3d", lambda x: F.avg_pool3d(x, 2, 1), lambda x: windows(x, [2] * 3).mean((-1, -2, -3)), (2, 2, 3, 3, 4)
    ),
    image_op(
        "adaptive_avg_pool2d",
        lambda x: F.adaptive_avg_pool2d(x, (4, 2)),
        lambda x: adaptive(x, (4, 2), np.mean),
        IMAGES,
    ),
    image_op(
        "adaptive_avg_pool2d_to_one",
        lambda x: F.adaptive_avg_pool2d(x, 1),
        lambda x: x.mean((2, 3), keepdims=True),
        IMAGES,
    ),
    image_op(
        "adaptive_max_pool2d", lambda x: F.adaptive_max_pool2d(x, (4, 2)), lambda x: adaptive(x, (4, 2), np.max), IMAGES
    ),
    image_op("batch_norm", lambda x, w, b: F.batch_norm(x, None, None, w, b, True), batch_norm, IMAGES, (4,), (4,)),
    image_op(
        "batch_norm_eval",
        lambda x, w: F.batch_norm(x, x.new_ones(4), x.new_full([4], 3), w, eps=1),
        lambda x, w: (x - 1) / 2 * w[:, None, None],
        IMAGES,
        (4,),
    ),
]
