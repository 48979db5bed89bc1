"""Distances between all pairs of points, whose second derivatives are worked out a piece at a time."""

import numpy as np
import torch
import torch.nn.functional as F

from . import Row

PIECES, PAIRS = "any: a formula a piece at a time", "any: distances pair by pair"


def distances(a, b, p):
    return np.linalg.norm(a[..., None, :] - b[..., None, :, :], p, -1)


def between(p, *shapes, dtype=torch.float32):
    def call(a, b):
        return torch.cdist(a, b, p, compute_mode="donot_use_mm_for_euclid_dist")

    return Row(PAIRS, call, lambda a, b: distances(a, b, p), shapes, dtype, note=f"cdist {p}")


def within(p, count, width):
    above = np.triu_indices(count, 1)
    return Row(
        PAIRS, lambda x: F.pdist(x, p), lambda x: distances(x, x, p)[above], ((count, width),), note=f"pdist {p}"
    )


def twice(device):
    """The second derivative of the summed squared distances to n points is 2 n."""
    a, b = torch.randn(70, 128, device=device, requires_grad=True), torch.randn(130, 128, device=device)
    total = torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist").square().sum()
    (slope,) = torch.autograd.grad(total, a, create_graph=True)
    np.testing.assert_allclose(torch.autograd.grad(slope.sum(), a)[0].cpu(), 260, rtol=1e-4)


ROWS = [
    between(1, (2, 1, 9, 5), (3, 11, 5), dtype=torch.float64),
    between(2, (19, 11), (523, 11)),
    between(3, (2, 10, 9), (35, 9)),
    between(np.inf, (10, 9), (2, 35, 9)),
    within(2, 530, 2),
    within(1.5, 21, 17),
    Row(PIECES, twice, note="twice"),
]
