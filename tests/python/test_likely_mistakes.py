"""Calls that work, but seldom do what was meant."""

import warnings

import pytest

import tallow as torch
from tallow.optim import SGD, lr_scheduler
from tallow.utils.data import DataLoader, IterableDataset


def test_a_schedule_warns_of_an_epoch_from_the_program_but_not_from_a_sequence():
    optimizer = SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    parts = [lr_scheduler.ExponentialLR(optimizer, 0.5) for _ in range(2)]
    sequence = lr_scheduler.SequentialLR(optimizer, parts, [1])
    optimizer.step()
    with warnings.catch_warnings(action="error"):
        sequence.step()
    with pytest.warns(UserWarning, match="epoch"):
        parts[1].step(3)
    assert parts[1].get_last_lr() == [0.125]


def test_a_loader_warns_of_a_stream_that_outruns_its_length():
    class Longer(IterableDataset):
        def __len__(self):
            return 1

        def __iter__(self):
            return iter(range(2))

    loader = DataLoader(Longer())
    assert len(loader) == 1
    with pytest.warns(UserWarning, match="length of 1"):
        assert [batch.item() for batch in loader] == [0, 1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DataLoader([0], num_workers=100_000), "workers"),
        (lambda: torch.nn.functional.dropout2d(torch.ones(2, 2)), "4 dimensions"),
        (lambda: torch.nn.functional.dropout3d(torch.ones(2, 2)), "4 or 5 dimensions"),
        (lambda: torch.frombuffer(b"a", dtype=torch.uint8), "not writable"),
        (lambda: torch.utils.checkpoint.checkpoint(abs, torch.ones(1, requires_grad=True)), "use_reentrant"),
        (lambda: torch.nn.init.kaiming_normal_(torch.ones(0, 2)), "zero-element"),
    ],
)
def test_a_doubtful_call_warns(call, words):
    with pytest.warns(UserWarning, match=words):
        call()
