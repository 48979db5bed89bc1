"""Formulas over all pairs, which are worked out a piece at a time, and loops over the steps of a sequence."""

import numpy as np
import torch
import torch.nn.functional as F

from . import Row

PIECES = "any: a formula a piece at a time"


def distances(a, b, p=3):
    return (abs(a[..., None, :] - b[..., None, :, :]) ** p).sum(-1) ** (1 / p)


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
    Row(PIECES, F.pdist, lambda x: distances(x, x, 2)[np.triu_indices(130, 1)], ((130, 64),), note="pdist 2"),
    Row(PIECES, twice, note="twice"),
]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(inputs, hidden, h, c):
    i, f, g, o = np.split(inputs + hidden, 4, 1)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def gru_step(inputs, hidden, h, c):
    (r, z, n), (hr, hz, hn) = np.split(inputs, 3, 1), np.split(hidden, 3, 1)
    return h + (1 - sigmoid(z + hz)) * (np.tanh(n + sigmoid(r + hr) * hn) - h), c


def recurrent(name, step, gates, batch, dtype=torch.float32, width=5):
    """Both directions over 9 steps, with the same weights."""

    def call(x, w_ih, w_hh):
        state = x.new_zeros(2, batch, width)
        state = [state, state] if name == "lstm" else state
        return getattr(torch, name)(x, state, [w_ih / 2, w_hh / 2] * 2, False, 1, 0.0, False, True, False)[0]

    def sweep(x, w_ih, w_hh):
        h = c = np.zeros((batch, width))
        for rows in x:
            h, c = step(rows @ w_ih.T / 2, h @ w_hh.T / 2, h, c)
            yield h

    def formula(x, *weights):
        return np.concatenate([[*sweep(x, *weights)], [*sweep(x[::-1], *weights)][::-1]], 2)

    shapes = (9, batch, 3), (gates * width, 3), (gates * width, width)
    return Row("any: a loop replays its launches", call, formula, shapes, dtype, note=f"{name} {batch} {dtype}")


ROWS += [
    recurrent("lstm", lstm_step, 4, 1),
    recurrent("lstm", lstm_step, 4, 3),
    recurrent("lstm", lstm_step, 4, 3, torch.float16),
    recurrent("gru", gru_step, 3, 3),
]
