"""Streams, events, memory, the profiler and `tallow bench`."""

import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn, profiler

gpu_only = pytest.mark.parametrize("device", ["cuda"], indirect=True)


@gpu_only
def test_streams_wait_for_each_other(device):
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()
    x = torch.full((2048, 2048), 1 / 2048, device=device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side != torch.cuda.default_stream()
        y = x @ x @ x @ x * 2048
    assert torch.cuda.current_stream() == main
    main.wait_event(side.record_event())
    y.record_stream(main)
    assert y.eq(1).all()
    side.synchronize()
    assert side.query()


@gpu_only
def test_events_mark_and_time_work(device):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    assert end.query()
    with pytest.raises((ValueError, RuntimeError)):
        start.elapsed_time(end)
    start.record()
    copy = torch.arange(2**20, device=device).to("cpu", non_blocking=True)
    end.record()
    end.synchronize()
    assert end.query() and start.elapsed_time(end) > 0 and copy[-1] == 2**20 - 1


@gpu_only
def test_memory_statistics_follow_tensors(device):
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x = torch.ones(2**24, device=device)
    assert torch.cuda.memory_allocated() == torch.cuda.memory_stats()["allocated_bytes.all.current"] == before + 2**26
    del x
    held = torch.cuda.memory_reserved()
    assert torch.cuda.memory_allocated() == before and torch.cuda.max_memory_allocated() == before + 2**26 <= held
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    assert torch.cuda.memory_reserved() <= held and 0 < free < total
    with pytest.raises(torch.cuda.OutOfMemoryError, match="out of memory"):
        torch.empty(total + 1, dtype=torch.uint8, device=device)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_questions_are_answered_and_streams_are_refused():
    torch.cuda.empty_cache()
    torch.cuda.manual_seed_all(0)
    assert (torch.cuda.device_count(), torch.cuda.memory_allocated(), torch.cuda.max_memory_reserved()) == (0, 0, 0)
    with pytest.raises((RuntimeError, AssertionError)):
        torch.cuda.current_stream()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_training_with_caught_errors_leaves_memory_flat(device):
    model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(inplace=True), nn.Linear(8, 2)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    x, labels = torch.randn(4, 8, device=device), torch.tensor([0, 1, 1, 0], device=device)
    errors = 0

    def train(steps):
        nonlocal errors
        for step in range(steps):
            optimizer.zero_grad()
            y = model(x)
            if step % 10 == 0:
                y.register_hook(lambda g: g @ g)
            try:
                nn.functional.cross_entropy(y, labels[: 3 if step % 10 == 5 else 4]).backward()
            except (RuntimeError, ValueError):
                errors += 1
            optimizer.step()
        gc.collect()
        return resident_bytes(), torch.cuda.memory_allocated(), sys.getallocatedblocks()

    before, after = train(1000), train(10000)
    assert errors == 2200 and after[0] - before[0] < 2**18 and after[1] == before[1] and after[2] - before[2] < 200


def test_a_graph_a_million_nodes_deep_is_differentiated_and_freed():
    y = x = torch.zeros((), dtype=torch.float64, requires_grad=True)
    for _ in range(10**6):
        y = y + x
    y.backward()
    del y
    assert x.grad.item() == 10**6 + 1


def test_the_profiler_counts_ops_and_blocks(device, tmp_path):
    x = torch.ones(8, 8, device=device)
    with profiler.profile(record_shapes=True) as recorded:
        for _ in range(3):
            with profiler.record_function("block"):
                x.mm(x)
    sums = {event.key.removeprefix("aten::"): event for event in recorded.key_averages()}
    assert sums["block"].count == sums["mm"].count == 3
    assert sums["block"].cpu_time_total >= sums["mm"].cpu_time_total > 0
    assert "block" in recorded.key_averages().table(sort_by="cpu_time_total", row_limit=1)
    recorded.export_chrome_trace(str(tmp_path / "trace.json"))
    assert [event.get("name") for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]].count(
        "block"
    ) >= 3


@pytest.mark.filterwarnings("ignore")
def test_a_schedule_picks_the_steps_to_record():
    cycles = []
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=2, repeat=2, skip_first=1),
        on_trace_ready=lambda done: cycles.append([e.name for e in done.events() if e.name.isdigit()]),
    ) as recorded:
        for step in range(14):
            with profiler.record_function(str(step)):
                pass
            recorded.step()
    assert cycles == [["3", "4"], ["7", "8"]]


def test_the_older_profiler():
    with torch.autograd.profiler.profile() as recorded:
        torch.ones(2).cumsum(0)
    assert "cumsum" in recorded.table()


@pytest.mark.tallow_only
def test_bench_reports_a_time():
    command = [
        sys.executable,
        "-m",
        "tallow",
        "bench",
        "tiny-op",
        "--device",
        "cpu",
        "--rounds",
        "1",
        "--seconds",
        "0.01",
        "--json",
    ]
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)
    row = report["rows"][0]  # the peer has the second, where this Python has one
    assert row["work"] == "tiny-op" and row["seconds"] > 0
