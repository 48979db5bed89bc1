import itertools

import numpy as np
import torch
import torch.nn.functional as F

from op_table import Op
from op_table.convolution import windows
from op_table.elementwise import softplus
from op_table.reductions import length, softmax
from op_table.shapes import places

PAIR, UNIT, IMAGE = ((3, 4), (3, 4)), (0.1, 0.9), (2, 4, 4, 6)


def standard(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def norm(name, call, reference, *shapes):
    return Op(name, call, reference, shapes, empty=((0, *shapes[0][1:]), *shapes[1:]), scalar=False)


def image(name, call, reference, shape=IMAGE, **options):
    return Op(name, call, reference, (shape,), scalar=False, **options)


def loss(name, reference, shapes=PAIR, **options):
    return Op(name, getattr(F, name), lambda *x: np.mean(reference(*x)), shapes, **options)


def labelled(name, label, reference, count=1, **options):
    """A loss whose last argument is made from the first."""

    def call(*x):
        return getattr(F, name)(*x, label(x[0]))

    return Op(name, call, lambda *x: np.mean(reference(*x, label(x[0]))), PAIR[:count], **{"scalar": False, **options})


def classes(x):
    return places(x, len(x))


def signs(x):
    return places(x, len(x), bound=2) * 2 - 1


def named(x, target):
    return x[np.arange(len(x)), target]


def huber(a, b):
    return np.where(abs(a - b) < 1, (a - b) ** 2 / 2, abs(a - b) - 0.5)


def hinges(x, target):
    return (1 - named(x, target)[:, None] + x).clip(0).mean(1) - 1 / x.shape[1]


def first_label_only(x):
    return (classes(x)[:, None] + 1) * (places(x, 4) + places(x, 4, bound=5) == 0) - 1


def alignments(x, label):
    """Connectionist temporal classification by trying every path."""
    paths = itertools.product(range(x.shape[1]), repeat=len(x))
    fitting = [path for path in paths if [c for c, _ in itertools.groupby(path) if c] == label]
    return -np.log(sum(named(softmax(x), list(path)).prod() for path in fitting))


def resampled(x, axis, where, kernel, reach):
    """x at the coordinates `where` of one axis, with its edge repeated."""
    taps = np.floor(where)[:, None] + np.arange(1 - reach, reach + 1)
    near = np.moveaxis(x, axis, -1)[..., taps.clip(0, x.shape[axis] - 1).astype(int)]
    return np.moveaxis((near * kernel(abs(taps - where[:, None]))).sum(-1), -1, axis)


def resized(mode, kernel, reach):
    def reference(x):
        for axis, size in ((2, 7), (3, 5)):
            x = resampled(x, axis, (np.arange(size) + 0.5) * x.shape[axis] / size - 0.5, kernel, reach)
        return x

    return image(f"interpolate {mode}", lambda x: F.interpolate(x, (7, 5), mode=mode), reference)


def cubic(d):
    return np.where(d < 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d**3 - 5 * d**2 + 8 * d - 4))


def sampled(x, grid):
    tents = [(1 - abs(((grid[..., k, None] + 1) * n - 1) / 2 - np.arange(n))).clip(0) for k, n in ((1, 4), (0, 6))]
    return np.einsum("nchw,nijh,nijw->ncij", x, *tents)


def affine(theta):
    corners = np.stack([*np.meshgrid(np.linspace(-1, 1, 3), np.linspace(-1, 1, 2)), np.ones((2, 3))], -1)
    return np.einsum("hwk,njk->nhwj", corners, theta)


def local_response(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (1 + (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]) / 3) ** 0.75


def only_maxima(x):
    return np.where(x == windows(x, (2, 2), 2).max((-1, -2)).repeat(2, 2).repeat(2, 3), x, 0)


BORDERS = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}

OPS = [
    norm(
        "layer_norm",
        lambda x, w, b: F.layer_norm(x, (4,), w, b),
        lambda x, w, b: standard(x, -1) * w + b,
        (2, 3, 4),
        (4,),
        (4,),
    ),
    norm(
        "rms_norm",
        lambda x, w: F.rms_norm(x, (4,), w, 0.1),
        lambda x, w: x * w / np.sqrt((x**2).mean(-1, keepdims=True) + 0.1),
        (3, 4),
        (4,),
    ),
    norm(
        "group_norm",
        lambda x, w: F.group_norm(x, 2, w),
        lambda x, w: standard(x.reshape(-1, 2, 6), 2).reshape(x.shape) * w[:, None],
        (2, 4, 3),
        (4,),
    ),
    norm("instance_norm", F.instance_norm, lambda x: standard(x, (2, 3)), IMAGE),
    image("local_response_norm", lambda x: F.local_response_norm(x, 3, 1), local_response),
    *(
        image(
            f"pad {ours}",
            lambda x, m=ours: F.pad(x, (2, 1, 0, 3), m),
            lambda x, m=theirs: np.pad(x, [(0, 0), (0, 0), (0, 3), (2, 1)], m),
        )
        for ours, theirs in BORDERS.items()
    ),
    Op(
        "constant_pad_nd",
        lambda x: torch.constant_pad_nd(x, (-1, 1), 2),
        lambda x: np.pad(x[:, 1:], [(0, 0), (0, 1)], constant_values=2),
        scalar=False,
    ),
    image(
        "interpolate by whole factors",
        lambda x: F.interpolate(x, scale_factor=(3, 2)),
        lambda x: x.repeat(3, 2).repeat(2, 3),
    ),
    image("interpolate nearest", lambda x: F.interpolate(x, (3, 4)), lambda x: x[:, :, :3][..., [0, 1, 3, 4]]),
    resized("bilinear", lambda d: 1 - d, 1),
    resized("bicubic", cubic, 2),
    Op(
        "grid_sample",
        lambda x, g: F.grid_sample(x, g, align_corners=False),
        sampled,
        (IMAGE, (2, 3, 2, 2)),
        (-1.1, 1.1),
        scalar=False,
    ),
    image("affine_grid", lambda t: F.affine_grid(t, (len(t), 1, 2, 3), True), affine, (2, 2, 3), empty=((1, 2, 3),)),
    image(
        "unfold of patches",
        lambda x: F.unfold(x, 2, stride=2),
        lambda x: windows(x, (2, 2), 2).transpose(0, 1, 4, 5, 2, 3).reshape(-1, 16, 6),
    ),
    image(
        "fold",
        lambda x: F.fold(x, (1, 3), (1, 2)),
        lambda x: np.stack([x[:, 0, 0], x[:, 0, 1] + x[:, 1, 0], x[:, 1, 1]], 1)[:, None, None],
        (2, 2, 2),
    ),
    image(
        "pixel_shuffle",
        lambda x: F.pixel_shuffle(x, 2),
        lambda x: x.reshape(-1, 2, 2, 4, 6).transpose(0, 3, 1, 4, 2).reshape(-1, 1, 8, 12),
    ),
    image(
        "pixel_unshuffle",
        lambda x: F.pixel_unshuffle(x, 2),
        lambda x: windows(x, (2, 2), 2).transpose(0, 1, 4, 5, 2, 3).reshape(-1, 16, 2, 3),
    ),
    image("channel_shuffle", lambda x: F.channel_shuffle(x, 2), lambda x: x[:, [0, 2, 1, 3]]),
    image("lp_pool2d", lambda x: F.lp_pool2d(x, 2, 2), lambda x: np.sqrt((windows(x, (2, 2), 2) ** 2).sum((-1, -2)))),
    image("max_unpool2d", lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2), only_maxima),
    image(
        "fractional_max_pool2d",
        lambda x: F.fractional_max_pool2d(x, (2, 3), 2),
        lambda x: x.reshape(-1, 4, 2, 2, 2, 3).max((3, 5)),
    ),
    loss("mse_loss", lambda a, b: (a - b) ** 2),
    loss("l1_loss", lambda a, b: abs(a - b)),
    loss("huber_loss", huber),
    loss("smooth_l1_loss", huber),
    loss("binary_cross_entropy", lambda p, t: -t * np.log(p) - (1 - t) * np.log(1 - p), domain=UNIT),
    loss("binary_cross_entropy_with_logits", lambda x, t: softplus(x) - x * t),
    loss("multilabel_soft_margin_loss", lambda x, t: softplus(x) - x * t),
    loss("soft_margin_loss", lambda x, t: softplus(-x * t)),
    loss("kl_div", lambda x, t: t * (np.log(t) - x), domain=UNIT),
    loss("poisson_nll_loss", lambda x, t: np.exp(x) - t * x),
    loss("gaussian_nll_loss", lambda x, t, v: (np.log(v) + (x - t) ** 2 / v) / 2, (*PAIR, (3, 4)), domain=UNIT),
    loss("margin_ranking_loss", lambda a, b, t: (t * (b - a)).clip(0), (*PAIR, (3, 4))),
    loss(
        "triplet_margin_loss",
        lambda a, p, n: (1 + length(a - p + 1e-6) - length(a - n + 1e-6)).clip(0),
        (*PAIR, (3, 4)),
        scalar=((4,),) * 3,
    ),
    loss("cross_entropy", lambda x, t: -(t * np.log(softmax(x))).sum(1), scalar=False),
    labelled("cross_entropy", classes, lambda x, t: -np.log(named(softmax(x), t))),
    labelled("nll_loss", classes, lambda x, t: -named(x, t)),
    labelled("multi_margin_loss", classes, hinges),
    labelled("multilabel_margin_loss", first_label_only, lambda x, t: hinges(x, t[:, 0])),
    labelled("hinge_embedding_loss", lambda x: signs(x)[:, None], lambda x, t: np.where(t > 0, x, (1 - x).clip(0))),
    labelled(
        "cosine_embedding_loss",
        signs,
        lambda a, b, t: ((t > 0) - t * (a * b).sum(1) / length(a) / length(b)).clip(0),
        2,
    ),
    image(
        "ctc_loss",
        lambda x: F.ctc_loss(x.log_softmax(1), places(x, 2) // 3 + 1, (5,), (2,), reduction="sum"),
        lambda x: alignments(x, [1, 2]),
        (5, 3),
        empty=False,
    ),
]
