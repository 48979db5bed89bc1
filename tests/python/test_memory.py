"""How much of the machine's memory a process takes, and when it gives that back. The cases run in a new process."""

import resource
import subprocess
import sys

import torch
import torch.nn.functional as F


def megabytes(key="VmRSS"):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(key)) >> 10


def backward(function, *shape):
    function(torch.randn(shape, requires_grad=True)).sum().backward()


def pairs_samples_and_long_sequences_are_streamed(start):
    backward(lambda x: torch.cdist(x, x, p=1), 500, 128)
    backward(F.pdist, 500, 128)
    backward(lambda x: F.multilabel_margin_loss(x, torch.full((32, 1000), -1)), 32, 1000)
    backward(lambda x: torch.nn.LSTM(8, 32)(x)[0], 5000, 1, 8)
    assert abs(torch.poisson(torch.full((1_000_000,), 3.0)).mean().item() - 3) < 0.02
    assert megabytes("VmHWM") - start < 100


def a_large_block_goes_back_when_it_is_freed(start):
    torch.ones(50 << 20)[0].item()
    assert megabytes() - start < 50


def a_loop_keeps_its_blocks_until_the_cache_is_emptied(start):
    for _ in range(3):
        torch.ones(50 << 20)[0].item()
    assert megabytes() - start > 190
    torch.cuda.empty_cache()
    assert megabytes() - start < 50


def a_limit_is_met_at_the_line_that_passes_it(start):
    for name, key, room in [("RLIMIT_DATA", "VmData", 400), ("RLIMIT_AS", "VmSize", 200)]:
        resource.setrlimit(getattr(resource, name), ((megabytes(key) + room) << 20,) * 2)
        message = ""
        try:
            torch.zeros(500 << 20, dtype=torch.uint8)
        except RuntimeError as error:
            message = str(error)
        assert "out of memory" in message and name in message
    assert torch.ones(20 << 20, dtype=torch.uint8)[-1] == 1


def test_memory_is_bounded_and_given_back():
    command = [sys.executable, "-m", "tallow", "run", __file__]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    for case in (
        pairs_samples_and_long_sequences_are_streamed,
        a_large_block_goes_back_when_it_is_freed,
        a_loop_keeps_its_blocks_until_the_cache_is_emptied,
        a_limit_is_met_at_the_line_that_passes_it,
    ):
        torch.cuda.empty_cache()
        case(megabytes())
