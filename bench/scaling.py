"""Time and peak memory at a usual size and at ten times that. Usage: tallow run bench/scaling.py"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable

import torch
import torchvision
from torch import nn


def batch(scale: int) -> Callable[[], torch.Tensor]:
    model, images = torchvision.models.resnet18(), torch.randn(8 * scale, 3, 112, 112)
    return lambda: torch.autograd.grad(model(images).sum(), model.conv1.weight)[0]


def sequence(scale: int) -> Callable[[], torch.Tensor]:
    """Attention's work grows with the square of the length, but its memory must not."""
    x = torch.randn(1, 8, 1024 * scale, 64, requires_grad=True)
    return lambda: torch.autograd.grad(nn.functional.scaled_dot_product_attention(x, x, x).sum(), x)[0]


def parameters(scale: int) -> Callable[[], torch.Tensor]:
    model = nn.Sequential(*(nn.Linear(128, 128) for _ in range(200 * scale)))
    optimizer, x = torch.optim.Adam(model.parameters()), torch.randn(8, 128)

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        nn.functional.mse_loss(sum(layer(x) for layer in model), x).backward()
        optimizer.step()
        return torch.stack([layer.bias.detach() for layer in model])

    return step


def graph(scale: int) -> Callable[[], torch.Tensor]:
    def chain() -> torch.Tensor:
        y = x = torch.ones(8, requires_grad=True)
        for _ in range(50_000 * scale):
            y = y.sin() + x
        return torch.autograd.grad(y.sum(), x)[0]

    return chain


WORK = {work.__name__: work for work in (batch, sequence, parameters, graph)}


def measure(name: str, scale: int) -> None:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    call, times = WORK[name](scale), []
    for _ in range(3):
        start = time.perf_counter()
        call().sum().item()
        times.append(time.perf_counter() - start)
    print(min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1], int(sys.argv[2]))
    else:
        for name in WORK:
            usual, tenfold = (subprocess.check_output([sys.executable, __file__, name, n]).split() for n in ("1", "10"))
            seconds, memory = (float(large) / float(small) for small, large in zip(usual, tenfold))
            print(f"{name:12}{seconds:6.1f} times the time, {memory:4.1f} times the memory")
