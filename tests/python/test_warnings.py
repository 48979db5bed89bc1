"""Likely mistakes draw a warning, which points at the program's own line."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from torch import nn

COLUMN, ROW = torch.ones(3, 1), torch.ones(3)


def schedule():
    return torch.optim.lr_scheduler.StepLR(torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1), 1)


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: F.mse_loss(COLUMN, ROW), r"target size \(3,?\).*input size \(3, 1\)"),
        (lambda: nn.L1Loss()(COLUMN, ROW), "target size"),
        (lambda: nn.HuberLoss()(COLUMN, ROW), "target size"),
        (lambda: nn.Sequential(nn.Softmax())(ROW), "dim=0"),
        (lambda: F.smooth_l1_loss(COLUMN, ROW), "target size"),
        (lambda: nn.KLDivLoss()(COLUMN, COLUMN), "batchmean"),
        (lambda: nn.MSELoss(size_average=False), "reduction='sum'"),
        (lambda: nn.GRU(2, 2, dropout=0.5), "num_layers=1"),
        (lambda: nn.LSTM(2, 2, dropout=0.5), "num_layers=1"),
        (lambda: ROW[:1].std(), "degrees of freedom"),
        (lambda: schedule().step(), "before `optimizer.step"),
        (lambda: torch.optim.AdamW([ROW, ROW]), "duplicate"),
    ],
)
def test_a_mistake_is_reported_where_it_is_made(mistake, words):
    with pytest.warns(UserWarning, match=words) as caught:
        mistake()
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, mistake.__code__.co_firstlineno)]


def test_right_use_draws_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert F.mse_loss(COLUMN, COLUMN) == F.kl_div(ROW.log(), ROW, reduction="batchmean") == 0
        scheduler = schedule()
        scheduler.optimizer.step()
        scheduler.step()
