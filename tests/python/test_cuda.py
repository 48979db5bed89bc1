"""What only a GPU has: its allocator, the cache of kernels on disk, streams and events."""

import gc
import os
import subprocess
import sys

import pytest
import torch

# Sums of squares from two different kernels, then a convolution whose algorithm is timed and kept.
PROGRAM = """
import tallow as torch
torch.backends.cudnn.benchmark = True
x = torch.arange(64.0, device="cuda")
image = torch.ones(1, 8, 8, 8, device="cuda")
print(int((x * x).sum()), int((x * x).view(8, 8).sum(0)[0]), int(torch.conv2d(image, image).sum()))
"""
ANSWER = f"{sum(i * i for i in range(64))} {sum(i * i for i in range(0, 64, 8))} 512\n"


@pytest.fixture(autouse=True)
def gpu(why_no_gpu):
    if why_no_gpu:
        pytest.skip(f"no GPU: {why_no_gpu}")


def run_with_cache(folder, copies=1):
    environment = {**os.environ, "TALLOW_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", PROGRAM]
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(copies)]
    assert [process.communicate()[0] for process in processes] == [ANSWER] * copies


@pytest.mark.tallow_only
def test_a_cache_that_is_shared_or_damaged_costs_only_time(tmp_path):
    run_with_cache(tmp_path, copies=3)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert len(files) >= 3
    for index, path in enumerate(files):
        content = path.read_bytes()
        half = len(content) // 2
        path.write_bytes([content[:half], content[:half] + bytes(b ^ 1 for b in content[half:]), b""][index % 3])
    run_with_cache(tmp_path)
    run_with_cache(tmp_path)


@pytest.mark.tallow_only
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    run_with_cache(tmp_path / "file" / "cache")


def test_training_goes_on_at_a_smaller_batch_after_memory_runs_out():
    layer = torch.nn.Linear(4, 1 << 20, bias=False).cuda()

    def step(batch):
        layer.zero_grad()
        layer(torch.ones(batch, 4, device="cuda")).sum().backward()
        return layer.weight.grad.mean().item()

    with pytest.raises(torch.cuda.OutOfMemoryError, match=r"4\.00 TiB.*GiB"):
        step(1 << 20)
    assert step(8) == 8


def test_cached_blocks_are_given_back_before_an_allocation_fails():
    gc.collect()
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0]
    for share in (0.55, 0.65):
        block = torch.full((int(free * share) // 4,), 2.0, device="cuda")
        assert block[-1].item() == 2
        del block
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() < free / 2


def test_memory_statistics_follow_a_tensor():
    gc.collect()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    x = torch.ones(1 << 20, device="cuda")
    assert torch.cuda.memory_allocated() == before + (4 << 20)
    del x
    assert torch.cuda.memory_allocated() == before
    assert torch.cuda.max_memory_allocated() == before + (4 << 20)


def test_a_stream_waits_for_another_and_events_time_it():
    side, start, end = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    x = torch.ones(1024, 1024, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        start.record()
        y = x @ x @ x
        end.record()
    torch.cuda.current_stream().wait_stream(side)
    assert (y == 1024 * 1024).all()
    assert end.query()
    assert start.elapsed_time(end) > 0


@pytest.mark.tallow_only
def test_a_bad_index_is_raised_at_the_next_read_and_the_process_goes_on():
    x = torch.arange(4.0, device="cuda")
    with pytest.raises(IndexError, match="7"):
        x[torch.tensor([1, 7], device="cuda")].cpu()
    assert x.sum().item() == 6


def long_weight_gradient():
    """It is large enough to run on a second stream, and every element is the number of places that the filter takes."""
    x, slope = torch.ones(64, 64, 58, 58, device="cuda"), torch.ones(64, 64, 56, 56, device="cuda")
    x, slope = (t.contiguous(memory_format=torch.channels_last) for t in (x, slope))
    return x, slope, torch.nn.grad.conv2d_weight(x, (64, 64, 3, 3), slope), 64 * 56 * 56


@pytest.mark.parametrize("then", ["overwrite", "upload", "free", "read", "export", "another stream"])
def test_what_follows_a_weights_gradient_waits_for_it(then):
    for _ in range(3):  # the first time round, everything waits for the compiler
        x, slope, gradient, expected = long_weight_gradient()
        if then == "overwrite":
            x.zero_().cumsum(3)
        elif then == "upload":
            slope[-1].copy_(torch.zeros(64, 56, 56))
        elif then == "free":
            shape = x.shape
            del x, slope
            torch.zeros(shape, device="cuda").cumsum(3)
        elif then == "read":
            gradient = gradient.cumsum(0)[0]
        elif then == "export":
            gradient = torch.from_dlpack(gradient).clone()
        else:
            other = torch.cuda.Stream()
            other.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(other):
                gradient = gradient.cpu()
        assert (gradient == expected).all()


def test_a_graph_can_hold_a_weights_gradient():
    x, slope, _, expected = long_weight_gradient()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gradient = torch.nn.grad.conv2d_weight(x, (64, 64, 3, 3), slope)
        x.mul_(2)
    for factor in 1, 2, 4:
        graph.replay()
        assert (gradient == factor * expected).all()
