"""The timed work: ordinary PyTorch code, which runs unchanged on either library.

Each function builds its work and returns a call that does it once and reads a result, so deferred work is inside the
clock. All data is drawn on the CPU, where the two libraries share a random stream, so their results can be compared.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

Call = Callable[[], Any]


def draw(device: str, *shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape).to(device, dtype)


def training(network: Any, loss: Call, optimizer: Any) -> Call:
    """The first call gives the loss before any update, and waits for the update too."""
    last = list(network.parameters())[-1]

    def step() -> float:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        return float(value.detach() + 0 * last.detach().sum())

    return step


def classifier(name: str, device: str, batch: int, variant: str) -> tuple[Any, Any, Any]:
    from torchvision import models

    order = torch.channels_last if variant in ("channels_last", "graph") else torch.contiguous_format
    network = getattr(models, name)().to(device, memory_format=order)
    images = draw(device, batch, 3, 224, 224).contiguous(memory_format=order)
    return network, images, torch.randint(0, 10, (batch,)).to(device)


def image_training(name: str, batches: tuple[int, int], device: str, variant: str) -> Call:
    """On a GPU it is the second batch size, under autocast."""
    on_gpu = device != "cpu"
    network, images, labels = classifier(name, device, batches[on_gpu], variant)

    def loss() -> Any:
        with torch.autocast("cuda", torch.bfloat16, enabled=on_gpu):
            return F.cross_entropy(network(images), labels)

    return training(network, loss, torch.optim.SGD(network.parameters(), 1e-4, momentum=0.9))


def image_inference(name: str, device: str, variant: str) -> Call:
    network, images, _ = classifier(name, device, 1, variant)
    network.eval()
    infer: Call = torch.no_grad()(lambda: network(images).abs().sum().item())
    return infer


def resnet152_half(device: str, variant: str) -> Call:
    """Ten forward and backward passes in float16 at batch 32, with a head of four linear layers."""
    torch.backends.cudnn.benchmark = True
    body, images, labels = classifier("resnet152", device, 32, variant)
    head = [nn.Linear(wide, narrow) for wide, narrow in ((1000, 250), (250, 64), (64, 32), (32, 10))]
    network, images = nn.Sequential(body, *head, nn.ReLU()).to(device, torch.float16), images.half()

    def step() -> Any:
        network.zero_grad()
        loss = F.cross_entropy(network(images), labels)
        loss.backward()
        return loss.detach()

    once = captured(step) if variant == "graph" else step
    return lambda: [once() for _ in range(10)][-1].item()


def captured(step: Call) -> Call:
    """The step as a CUDA graph, as one would tune PyTorch by hand."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    return lambda: graph.replay() or result


class DecoderLayer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Any) -> Any:
        by_head = [part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in self.project(x).chunk(3, 2)]
        x = x + self.merge(F.scaled_dot_product_attention(*by_head, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.feed(x)


def transformer(device: str, variant: str) -> Call:
    """GPT-2's sizes under autocast on a GPU, and a small model on the CPU."""
    on_gpu = device != "cpu"
    depth, width, words, shape = (12, 768, 50304, (16, 1024)) if on_gpu else (4, 384, 8192, (8, 256))
    layers = [nn.Embedding(words, width), *(DecoderLayer(width, width // 64) for _ in range(depth))]
    network = nn.Sequential(*layers, nn.LayerNorm(width), nn.Linear(width, words, bias=False)).to(device)
    tokens = torch.randint(0, words, shape).to(device)

    def loss() -> Any:
        with torch.autocast("cuda", torch.bfloat16, enabled=on_gpu):
            return F.cross_entropy(network(tokens).flatten(0, 1), tokens.flatten())

    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, fused=on_gpu or None)
    return training(network, torch.compile(loss) if variant == "compile" else loss, optimizer)


def lstm(device: str, variant: str) -> Call:
    network, sequence = nn.LSTM(200, 320, 2).to(device), draw(device, 35, 20, 200)
    return training(network, lambda: network(sequence)[0].square().mean(), torch.optim.Adam(network.parameters()))


def matmul(device: str, variant: str) -> Call:
    a, b = draw(device, 10000, 1000), draw(device, 1000, 2000)
    if variant == "numpy":
        a, b = a.numpy(), b.numpy()
    return lambda: (a @ b)[-1, -1].item()


def written_out_gelu(device: str, variant: str) -> Call:
    x = draw(device, 1 << 24)
    return lambda: (0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x**3))))[-1].item()


def tiny_adds(device: str, variant: str) -> Call:
    term = draw(device, 8)

    def thousand() -> Any:
        total = term
        for _ in range(1000):
            total = total + term
        return total[0].item()

    return thousand


def tiny_step(device: str, variant: str) -> Call:
    network = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 2)).to(device)
    x, y = draw(device, 16, 8), draw(device, 16, 2)
    return training(network, lambda: F.mse_loss(network(x), y), torch.optim.Adam(network.parameters()))


WORKLOADS: dict[str, Callable[[str, str], Call]] = {
    "resnet152-half": resnet152_half,
    "resnet152-train": functools.partial(image_training, "resnet152", (8, 32)),
    "mobilenet-train": functools.partial(image_training, "mobilenet_v2", (8, 64)),
    "vit-train": functools.partial(image_training, "vit_b_16", (2, 32)),
    "resnet50-infer": functools.partial(image_inference, "resnet50"),
    "transformer": transformer,
    "lstm": lstm,
    "matmul": matmul,
    "elementwise": written_out_gelu,
    "tiny-op": tiny_adds,
    "tiny-step": tiny_step,
}
