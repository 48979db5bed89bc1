"""Tensors cross between processes by shared memory, and `spawn` reports what becomes of its processes."""

import os
import time

import pytest
import torch
import torch.multiprocessing as mp


def add_rank(rank, counts, model):
    counts[rank] += rank + 1
    with torch.no_grad():
        model.bias[rank] = 7


def echo(inbox, outbox):
    whole, part, empty = inbox.get()
    part.fill_(9)
    outbox.put((whole.tolist(), empty.shape, torch.arange(3)))
    inbox.get()  # a tensor's sender must live until it is received


def fail_second(rank, how):
    if rank == 1:
        how()
    time.sleep(60)


def test_sharing_moves_every_view():
    whole = torch.arange(4.0)
    part = whole[2:]
    assert not part.is_shared()
    assert whole.share_memory_() is whole
    part.zero_()
    assert (part.is_shared(), whole.tolist()) == (True, [0, 1, 0, 0])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_write_to_shared_tensors_and_parameters(method):
    counts, model = torch.zeros(2).share_memory_(), torch.nn.Linear(1, 2).share_memory()
    mp.start_processes(add_rank, (counts, model), nprocs=2, start_method=method)
    assert (counts.tolist(), model.bias.tolist()) == ([1, 2], [7, 7])


def test_a_queue_shares_what_it_carries():
    context = mp.get_context("fork")
    inbox, outbox = context.Queue(), context.Queue()
    child = context.Process(target=echo, args=(inbox, outbox), daemon=True)
    child.start()
    whole = torch.zeros(4, dtype=torch.int16)
    inbox.put((whole, whole[1::2], torch.empty(0, 3)))
    seen, shape, made = outbox.get(timeout=60)
    inbox.put(None)
    child.join()
    assert (seen, whole.tolist(), shape, made.tolist()) == ([0, 9, 0, 9], [0, 9, 0, 9], (0, 3), [0, 1, 2])


def test_shared_memory_goes_with_its_last_tensor():
    descriptors = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        torch.ones(8).share_memory_()
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_a_tensor_with_a_history_cannot_cross():
    sender, _ = mp.Pipe()
    with pytest.raises(RuntimeError, match="non-leaf"):
        sender.send(torch.ones(1, requires_grad=True) * 2)


def test_an_exception_stops_the_other_processes():
    context = mp.start_processes(fail_second, (lambda: 1 / 0,), nprocs=2, join=False, start_method="fork")
    with pytest.raises(mp.ProcessRaisedException, match="ZeroDivisionError") as caught:
        context.join()
    assert caught.value.error_index == 1
    assert not any(process.is_alive() for process in context.processes)


@pytest.mark.parametrize(
    ("how", "code", "name"), [(lambda: os._exit(3), 3, None), (lambda: os.kill(os.getpid(), 9), -9, "SIGKILL")]
)
def test_a_sudden_end_is_reported(how, code, name):
    with pytest.raises(mp.ProcessExitedException, match="process 1 terminated") as caught:
        mp.start_processes(fail_second, (how,), nprocs=2, start_method="fork")
    assert (caught.value.exit_code, caught.value.signal_name) == (code, name)
