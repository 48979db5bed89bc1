"""Times attention on a GPU, in microseconds. Run it under PyTorch and under Tallow, and compare the lines."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F


class Problem(NamedTuple):
    batch: int
    heads: int
    keys: int
    width: int
    causal: bool = False
    dropout: float = 0.0
    mask: str = ""
    group: int = 1
    queries: int = 0  # as many as the keys
    dtype: torch.dtype = torch.bfloat16


PROBLEMS = {
    "GPT-2": Problem(16, 12, 1024, 64, causal=True),
    "long, with dropout": Problem(1, 12, 8192, 64, causal=True, dropout=0.1),
    "unmasked, width 64": Problem(4, 16, 4096, 64),
    "unmasked, width 128": Problem(4, 16, 2048, 128),
    "grouped, width 128": Problem(2, 32, 4096, 128, causal=True, group=4),
    "causal, width 256": Problem(2, 8, 2048, 256, causal=True),
    "ViT": Problem(64, 12, 197, 64),
    "padded, with dropout": Problem(32, 12, 250, 64, dropout=0.1, mask="padding"),
    "padded and causal": Problem(8, 16, 701, 64, mask="causal padding"),
    "bias": Problem(16, 12, 512, 64, mask="bias"),
    "float32, padded": Problem(32, 12, 143, 64, mask="padding", dtype=torch.float32),
    "float32, width 64": Problem(4, 8, 2048, 64, dtype=torch.float32),
    "float32, width 128": Problem(4, 8, 1024, 128, causal=True, dtype=torch.float32),
    "decoding, short": Problem(1, 32, 160, 64, group=4, queries=1),
    "decoding, long": Problem(8, 32, 8192, 128, group=4, queries=1),
}


def make_mask(p: Problem) -> torch.Tensor | None:
    if not p.mask:
        return None
    if p.mask == "bias":
        return torch.randn(1, p.heads, p.keys, p.keys, device="cuda", dtype=p.dtype)
    lengths = torch.linspace(p.keys, p.keys // 2, p.batch, device="cuda").view(-1, 1, 1, 1)
    seen = (torch.arange(p.keys, device="cuda") < lengths).repeat(1, 1, p.keys, 1)
    return seen.tril() if p.mask == "causal padding" else seen


def passes(p: Problem) -> tuple[Callable[[], object], Callable[[], object]]:
    """Calls that run the forward pass and the backward pass."""
    queries, keys = (p.queries or p.keys, p.heads), (p.keys, p.heads // p.group)
    query, key, value, grad = (
        torch.randn(p.batch, *shape, p.width, device="cuda", dtype=p.dtype).transpose(1, 2).requires_grad_()
        for shape in (queries, keys, keys, queries)
    )
    mask = make_mask(p)

    def forward() -> torch.Tensor:
        return F.scaled_dot_product_attention(query, key, value, mask, p.dropout, p.causal, enable_gqa=p.group > 1)

    output = forward()
    return forward, lambda: torch.autograd.grad(output, (query, key, value), grad, retain_graph=True)


def microseconds(call: Callable[[], object], repeats: int = 8) -> float:
    """The device's time. Other work goes ahead of the calls, so that the device never waits for the host."""
    ballast = torch.empty(1 << 30, device="cuda")
    times = []
    for _ in range(4):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        ballast.normal_()
        start.record()
        results = [call() for _ in range(repeats)]
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / len(results))
    return min(times)


def main() -> None:
    print(f"{torch.__version__:24} {'forward':>9} {'backward':>9}")
    for name, problem in PROBLEMS.items():
        forward, backward = passes(problem)
        print(f"{name:24} {microseconds(forward):9.1f} {microseconds(backward):9.1f}", flush=True)


if __name__ == "__main__":
    main()
