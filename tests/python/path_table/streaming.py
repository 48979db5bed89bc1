"""Formulas over all pairs, which are worked out a piece at a time."""

import numpy as np
import torch
import torch.nn.functional as F

from . import Row

PIECES = "any: a formula a piece at a time"


def distances(a, b):
    return (abs(a[..., None, :] - b[..., None, :, :]) ** 3).sum(-1) ** (1 / 3)


def missed_margins(x):
    """The first two classes are the listed ones."""
    return np.maximum(1 - x[:, :2, None] + x[:, None, 2:], 0).sum((1, 2)) / x.shape[1]


def multilabel(x):
    return F.multilabel_margin_loss(x, x.new_tensor([[1, 0] + [-1] * 798] * 2).long(), reduction="none")


def twice(device):
    """The second derivative of the summed squared distances to n points is 2 n."""
    a, b = torch.randn(70, 128, device=device, requires_grad=True), torch.randn(130, 128, device=device)
    total = torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist").square().sum()
    (slope,) = torch.autograd.grad(total, a, create_graph=True)
    np.testing.assert_allclose(torch.autograd.grad(slope.sum(), a)[0].cpu(), 260, rtol=1e-4)


ROWS = [
    Row(PIECES, lambda a, b: torch.cdist(a, b, 3), distances, ((2, 70, 64), (130, 64)), note="cdist"),
    Row(
        PIECES, lambda x: F.pdist(x, 3), lambda x: distances(x, x)[np.triu_indices(130, 1)], ((130, 64),), note="pdist"
    ),
    Row(PIECES, multilabel, missed_margins, ((2, 800),), torch.float64, tolerance=1e-4, note="margins"),
    Row(PIECES, twice, note="twice"),
]
