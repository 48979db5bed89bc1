"""The timed work: ordinary PyTorch code, which runs unchanged on either library.

Each function builds its work and returns a call that does it once and reads a result, so deferred work is inside the
clock. All data is drawn on the CPU, where the two libraries share a random stream, so their results can be compared.
"""

from __future__ import annotations

import functools
import importlib
import io
import itertools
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


def exported(network: Any, images: Any) -> Call:
    """The network's forward pass in ONNX Runtime, on as many threads."""
    runtime, model = importlib.import_module("onnxruntime"), io.BytesIO()
    torch.onnx.export(network, (images,), model, input_names=["images"])
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = runtime.InferenceSession(model.getvalue(), options, providers=["CPUExecutionProvider"])
    inputs = {"images": images.numpy()}
    return lambda: float(abs(session.run(None, inputs)[0]).sum())


def image_inference(name: str, device: str, variant: str) -> Call:
    network, images, _ = classifier(name, device, 1, variant)
    network.eval()
    if variant == "onnxruntime":
        return exported(network, images)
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


class Layer(nn.Module):  # type: ignore[misc]
    """Of a transformer. It is causal unless it is given a mask."""

    def __init__(self, width: int, dropout: float = 0) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge, self.drop = nn.Linear(width, width), nn.Dropout(dropout)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Any, mask: Any = None, cache: Any = None, position: Any = None) -> Any:
        query, *past = (part.unflatten(2, (-1, 64)).transpose(1, 2) for part in self.project(x).chunk(3, 2))
        if cache is not None:
            past = [kept.index_copy_(2, position, new) for kept, new in zip(cache, past)]
        mixed = F.scaled_dot_product_attention(query, *past, mask, self.drop.p, is_causal=mask is None)
        x = x + self.drop(self.merge(mixed.transpose(1, 2).flatten(2)))
        return x + self.drop(self.feed(x))


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self, depth: int, width: int, words: int, classes: int, dropout: float = 0) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, width)
        self.layers = nn.ModuleList(Layer(width, dropout) for _ in range(depth))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes, bias=False))

    def forward(self, tokens: Any, mask: Any = None, caches: Any = None, position: Any = None) -> Any:
        x = self.embed(tokens)
        for i, layer in enumerate(self.layers):
            x = layer(x, mask, caches and caches[i], position)
        return self.head(x)


def token_training(network: Any, batches: list[tuple[Any, Any]], device: str, variant: str) -> Call:
    """A step on each batch of tokens and their mask, under autocast on a GPU."""
    on_gpu = device != "cpu"

    def loss(tokens: Any, mask: Any) -> Any:
        with torch.autocast("cuda", torch.bfloat16, enabled=on_gpu):
            logits = network(tokens, mask).flatten(0, 1)
            return F.cross_entropy(logits, tokens.flatten() % logits.shape[1])

    tuned = torch.compile(loss, dynamic=len(batches) > 1) if variant == "compile" else loss
    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, fused=on_gpu or None)
    steps = [training(network, functools.partial(tuned, *batch), optimizer) for batch in batches]
    return lambda: [step() for step in steps][0]  # noqa: RUF015


def transformer(device: str, variant: str) -> Call:
    """GPT-2's sizes on a GPU, and a small model on the CPU."""
    depth, width, words, shape = (12, 768, 50304, (16, 1024)) if device != "cpu" else (4, 384, 8192, (8, 256))
    network = Transformer(depth, width, words, words).to(device)
    return token_training(network, [(torch.randint(0, words, shape).to(device), None)], device, variant)


def finetune(device: str, variant: str) -> Call:
    """Eight steps of tagging with dropout, on padded batches that each have a length of their own."""
    depth, width, batch, longest = (12, 768, 32, 400) if device != "cpu" else (2, 384, 4, 128)
    network, batches = Transformer(depth, width, 30522, 16, dropout=0.1).to(device), []
    for length in range(longest, longest // 4, -(longest // 10) - 1)[:8]:
        mask = torch.arange(length) < torch.linspace(length // 2, length, batch)[:, None, None, None]
        batches.append((torch.randint(0, 30522, (batch, length)).to(device), mask.to(device)))
    return token_training(network, batches, device, variant)


def long_context(device: str, variant: str) -> Call:
    """One causal sequence, with dropout."""
    depth, width, length = (4, 768, 8192) if device != "cpu" else (1, 256, 2048)
    network = Transformer(depth, width, 1024, 1024, dropout=0.1).to(device)
    return token_training(network, [(torch.randint(0, 1024, (1, length)).to(device), None)], device, variant)


def generate(device: str, variant: str) -> Call:
    """32 tokens, one at a time, in bfloat16 on a GPU. Each is read, but the next is given, so that runs compare."""
    depth, width, dtype = (8, 2048, torch.bfloat16) if device != "cpu" else (12, 768, torch.float32)
    network = Transformer(depth, width, 32000, 32000).to(device, dtype).eval()
    caches = [[draw(device, 1, width // 64, 128, 64, dtype=dtype) for _ in "kv"] for _ in range(depth)]
    tokens, places = torch.randint(0, 32000, (32, 1, 1)).to(device), torch.arange(128, device=device)

    def logits(token: Any, position: Any) -> Any:
        return network(token, (places <= position)[None], caches, position)

    if variant == "compile":
        for kept in itertools.chain(*caches):
            torch._dynamo.mark_static_address(kept)
        logits = torch.compile(logits, mode="reduce-overhead")

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def sequence() -> float:
        return sum(logits(*step).float().logsumexp(-1).item() for step in zip(tokens, places[96:, None]))

    return sequence  # type: ignore[no-any-return]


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
    "finetune": finetune,
    "long-context": long_context,
    "generate": generate,
    "lstm": lstm,
    "matmul": matmul,
    "elementwise": written_out_gelu,
    "tiny-op": tiny_adds,
    "tiny-step": tiny_step,
}
