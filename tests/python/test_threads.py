"""Results do not depend on the number of threads, and threads with no work sleep."""

import threading
import time
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional as F

pytestmark = pytest.mark.tallow_only


@pytest.fixture(autouse=True)
def restore_threads():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def trained(threads):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    convolutions = nn.Sequential(
        *(nn.Conv2d(3, 32, 5, 2, 2), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 64, 3, padding=1)),
        *(nn.GroupNorm(4, 64), nn.Conv2d(64, 64, 3, groups=64), nn.MaxPool2d(2), nn.Flatten(2)),
    )
    layers = nn.ModuleList(
        [convolutions, nn.Embedding(50, 64), nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)]
    )
    optimizer = torch.optim.AdamW(layers.parameters())
    images, tokens = torch.randn(6, 3, 52, 52), torch.randint(0, 50, (6, 144))
    for _ in range(2):
        optimizer.zero_grad()
        features = layers[2](layers[0](images).mT + layers[1](tokens))
        F.cross_entropy(features.flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
    return torch.cat([parameter.detach().flatten() for parameter in layers.parameters()]).numpy().tobytes()


def test_training_gives_the_same_bits_on_any_number_of_threads():
    assert len({trained(threads) for threads in (1, 2, 3, 7)}) == 1


def test_idle_threads_go_to_sleep():
    def states():
        threads = [task for task in Path("/proc/self/task").iterdir() if "tallow worker" in (task / "comm").read_text()]
        return {(task / "stat").read_text().rpartition(")")[2].split()[0] for task in threads}

    torch.set_num_threads(4)
    assert torch.ones(1 << 22).sum() == 1 << 22
    for _ in range(500):
        if states() == {"S"}:
            break
        time.sleep(0.01)
    assert states() == {"S"}


def test_no_gradient_is_lost_when_threads_add_to_one_leaf():
    leaf = torch.ones(1 << 16, requires_grad=True)

    def work():
        for _ in range(100):
            (leaf * 1).sum().backward()

    workers = [threading.Thread(target=work) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))
    assert leaf.grad.unique().tolist() == [400]
