"""The loader's worker processes: order, seeds, hand-over, failures and clean-up."""

import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from torch.utils import data


def loader(source, **options):
    return data.DataLoader(source, **{"num_workers": 2, "multiprocessing_context": "fork", **options})


class Calls(data.Dataset):
    def __init__(self, function, count=6):
        self.function, self.count = function, count

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.count


class Uneven(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        assert (worker.num_workers, worker.dataset) == (2, self)
        return iter([[0, 1, 2], [10, 11, 12, 13, 14, 15, 16]][worker.id])


def test_each_worker_seeds_three_generators_as_pytorch_does():
    def draws(_):
        return torch.randint(1000, (1,)).item(), int(np.random.randint(1000)), random.randrange(1000)

    torch.manual_seed(0)
    assert list(loader(Calls(draws, 2), batch_size=None)) == [[906, 522, 218], [724, 234, 791]]


def test_persistent_workers_follow_pytorchs_stream():
    torch.manual_seed(0)
    shuffled = loader(range(6), batch_size=3, shuffle=True, persistent_workers=True)
    assert [[b.tolist() for b in shuffled] for _ in range(2)] == [[[0, 4, 3], [5, 2, 1]], [[5, 0, 3], [2, 1, 4]]]
    assert torch.randint(1000, (1,)).item() == 427


def test_persistent_workers_start_over_after_an_abandoned_epoch():
    numbered = loader(Calls(lambda i: (i, os.getpid())), batch_size=None, persistent_workers=True)
    _, first_pid = next(iter(numbered))
    indices, pids = zip(*numbered)
    assert (indices, pids[0]) == ((0, 1, 2, 3, 4, 5), first_pid)


@pytest.mark.parametrize("persistent", [False, True])
def test_streams_of_different_lengths_take_turns(persistent):
    streams = loader(Uneven(), batch_size=2, persistent_workers=persistent)
    for _ in range(2):
        assert [batch.tolist() for batch in streams] == [[0, 1], [10, 11], [2], [12, 13], [14, 15], [16]]


def test_batches_arrive_intact_and_stay_so(device):
    def sample(i):
        grid = torch.arange(120.0).view(2, 3, 4, 5) + i
        return {
            "channels_last": grid.contiguous(memory_format=torch.channels_last),
            "sliced": grid[1, :, ::2],
            "large": torch.full((i * 50_000,), i, dtype=torch.bfloat16),
            "flag": torch.tensor(i > 2),
        }

    batches = list(loader(Calls(sample, 9), batch_size=None, pin_memory=device == "cuda"))
    assert len(batches) == 9
    for i, batch in enumerate(batches):
        assert all(
            torch.equal(batch[key], value) and batch[key].dtype == value.dtype for key, value in sample(i).items()
        )
        assert batch["channels_last"].is_contiguous(memory_format=torch.channels_last)
        assert batch["flag"].is_pinned() == (device == "cuda")


def test_spawned_workers():
    rows = data.TensorDataset(torch.arange(4))
    spawned = loader(rows, batch_size=2, num_workers=1, multiprocessing_context="spawn")
    assert [batch.tolist() for (batch,) in spawned] == [[0, 1], [2, 3]]


def test_out_of_order_batches_do_not_wait_for_a_slow_one():
    released = multiprocessing.get_context("fork").Event()
    batches = iter(loader(Calls(lambda i: i if i else released.wait(60) and 0), batch_size=None, in_order=False))
    first = next(batches)
    released.set()
    assert (first, sorted(batches)) == (1, [0, 2, 3, 4, 5])


def test_an_exception_names_its_worker_and_the_epoch_can_go_on():
    batches = iter(loader(Calls(lambda i: {0: "a", 2: "c"}[i], 3), batch_size=None))
    assert next(batches) == "a"
    with pytest.raises(KeyError, match=r"KeyError in DataLoader worker process 1\.\n(?s:.*)<lambda>"):
        next(batches)
    assert list(batches) == ["c"]


def test_a_failing_initialiser_is_reported():
    with pytest.raises(ZeroDivisionError, match="worker process 0"):
        list(loader(range(4), worker_init_fn=lambda worker: 1 / worker))


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (lambda: os._exit(3), r"worker 1 \(pid \d+\) exited unexpectedly.*exit code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "worker 1.*SIGKILL.*memory"),
        (lambda: b"\xff".decode(), "UnicodeDecodeError in DataLoader worker process 1"),
    ],
)
def test_other_failures_raise_and_name_the_worker(trouble, message):
    with pytest.raises(RuntimeError, match=message):
        list(loader(Calls(lambda i: trouble() if i == 3 else i)))


def test_stop_iteration_ends_the_epoch_as_it_does_without_workers():
    assert len(list(loader(Calls(lambda i: next(iter(())) if i == 3 else i), batch_size=None))) == 3


@pytest.mark.tallow_only
def test_a_batch_that_cannot_be_pickled_is_an_error():
    with pytest.raises(TypeError, match="worker process 0"):
        list(loader(Calls(lambda i: sys.stdout), batch_size=None))


@pytest.mark.tallow_only
def test_timeout():
    with pytest.raises(RuntimeError, match="timed out after 0.05 seconds"):
        list(loader(Calls(lambda i: time.sleep(60)), timeout=0.05))


@pytest.mark.tallow_only
def test_nothing_is_left_behind():
    before = set(multiprocessing.active_children())
    descriptors = len(os.listdir("/proc/self/fd"))
    next(iter(loader(range(100))))
    kept = list(loader(range(100)))
    assert set(multiprocessing.active_children()) <= before
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert torch.cat(kept).tolist() == list(range(100))


@pytest.mark.tallow_only
def test_workers_end_when_their_parent_is_killed():
    code = """if True:
        import os, torch.utils.data
        batches = iter(torch.utils.data.DataLoader(range(9), num_workers=2, multiprocessing_context="fork"))
        next(batches)
        os.kill(os.getpid(), 9)
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        assert parent.wait(60) == -signal.SIGKILL
        assert select.select([parent.stdout], [], [], 30)[0], "a worker still holds the pipe"
