"""The losses over sequences and lists of labels, against their formulas."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F


def spelling_loss(scores, labels, blank):
    """Goes through the states one after another: blanks, with the labels between them."""
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    may_skip = np.r_[False, False, states[2:] != states[:-2]][: len(states)]
    paths = np.where(np.arange(len(states)) == 0, 0, -np.inf)
    for row in scores:
        before = np.r_[-np.inf, -np.inf, paths]
        paths = np.logaddexp(np.logaddexp(paths, before[1:-1]), np.where(may_skip, before[:-2], -np.inf)) + row[states]
    return -np.logaddexp.reduce(paths[-2:])


@pytest.mark.parametrize(
    ("steps", "lengths", "dtype", "twice"),
    [
        ([9, 4, 7, 0, 3], [4, 0, 1, 0, 5], torch.float64, False),
        ([9, 4, 7, 0, 3], [4, 0, 1, 0, 5], torch.float64, True),
        ([60, 41], [21, 17], torch.float32, False),
        ([700, 690], [515, 30], torch.float64, False),
    ],
)
def test_ctc_loss_adds_up_the_paths(steps, lengths, dtype, twice, device):
    rng, blank = np.random.default_rng(0), 2
    logits, direction = rng.standard_normal((2, max(steps), len(steps), 6))
    targets, weights = rng.choice([0, 1, 3, 4, 5], (len(steps), max(lengths))), rng.random(len(steps))

    def formula(x):
        x = x - np.logaddexp.reduce(x, 2, keepdims=True)
        losses = [spelling_loss(x[: steps[i], i], targets[i, :length], blank) for i, length in enumerate(lengths)]
        return np.nan_to_num(losses, posinf=0)

    x = torch.tensor(logits, dtype=dtype, device=device, requires_grad=True)
    losses = F.ctc_loss(x.log_softmax(2), torch.tensor(targets, device=device), steps, lengths, blank, "none", True)
    (grad,) = torch.autograd.grad(losses, x, x.new_tensor(weights), create_graph=twice)
    tolerance = 1e-3 if dtype == torch.float32 else 1e-5
    np.testing.assert_allclose(losses.tolist(), formula(logits), rtol=tolerance / 100)
    slope = (formula(logits + 1e-5 * direction) - formula(logits - 1e-5 * direction)) @ weights / 2e-5
    np.testing.assert_allclose((grad * x.new_tensor(direction)).sum().item(), slope, rtol=tolerance)


@pytest.mark.tallow_only
def test_ctc_loss_refuses_a_label_that_is_no_class():
    with pytest.raises(RuntimeError, match="not among the classes"):
        F.ctc_loss(torch.zeros(4, 1, 3), torch.tensor([[1, 3]]), [4], [2])


def test_multilabel_margin_loss_counts_each_listed_label_against_the_other_classes(device):
    lists = [[3, 0, 3], [], [5], list(range(40))]
    target = torch.tensor([(labels + [-1] + [1] * 40)[:40] for labels in lists], device=device)
    x = torch.randn(4, 40, dtype=torch.float64, device=device, requires_grad=True)
    expected = torch.stack(
        [
            (1 - row[labels][:, None] + row[[j for j in range(40) if j not in labels]]).relu().sum() / 40
            for row, labels in zip(x, lists)
        ]
    )
    for rows in slice(3), slice(1, 2), slice(4):
        both = F.multilabel_margin_loss(x[rows], target[rows], reduction="none"), expected[rows]
        torch.testing.assert_close(*both)
        torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), x, retain_graph=True) for y in both))
