"""Single ops at common sizes. A case is a function and the shapes of its random float32 arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional as F


def both_ways(op: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """The op and its gradients."""

    def run(*tensors: Any) -> Any:
        leaves = [tensor.detach().requires_grad_() for tensor in tensors]
        result = op(*leaves, **options)
        return torch.autograd.grad(result, leaves, result.detach())[0]

    return run


def places(count: int, bound: int) -> Callable[[str], Any]:
    return lambda device: torch.randint(0, bound, (count,)).to(device)


def typed(dtype: Any, *shape: int) -> Callable[[str], Any]:
    return lambda device: torch.randn(shape).to(device, dtype)


def picks(*shape: int) -> Callable[[str], Any]:
    return lambda device: torch.randint(0, shape[-1], shape).to(device)


def photos(device: str) -> Any:
    from torchvision import transforms

    pixels = torch.randint(0, 256, (64, 3, 128, 128), dtype=torch.uint8)
    prepare = transforms.Compose(
        [
            transforms.Resize(96),
            transforms.CenterCrop(80),
            transforms.ToTensor(),
            transforms.Normalize([0.5] * 3, [0.25] * 3),
        ]
    )
    images = [transforms.ToPILImage()(image) for image in pixels]
    members = {"__len__": lambda _: len(images), "__getitem__": lambda _, i: prepare(images[i])}
    return torch.utils.data.DataLoader(type("Photos", (), members)(), batch_size=16)


SQUARE, IMAGES = (2048, 2048), (16, 64, 56, 56)

CASES: dict[str, tuple[Any, ...]] = {
    "mm-small": (torch.mm, (64, 64), (64, 64)),
    "mm-512": (torch.mm, (512, 512), (512, 512)),
    "mm-skinny": (torch.mm, (8192, 64), (64, 16)),
    "mm-deep": (torch.mm, (32, 16384), (16384, 32)),
    "mm-transposed": (lambda a, b: a.t() @ b.t(), (768, 512), (1024, 768)),
    "mm-float64": (torch.mm, typed(torch.float64, 512, 512), typed(torch.float64, 512, 512)),
    "mm-bfloat16": (torch.mm, typed(torch.bfloat16, 512, 768), typed(torch.bfloat16, 768, 1024)),
    "bmm": (torch.bmm, (64, 128, 64), (64, 64, 128)),
    "linear-one-row": (F.linear, (1, 4096), (4096, 4096)),
    "vector-times-matrix": (torch.mm, (1, 4096), (4096, 4096)),
    "linear-eight-rows": (F.linear, (8, 1024), (4096, 1024)),
    "conv-3x3": (both_ways(F.conv2d, padding=1), (8, 64, 56, 56), (64, 64, 3, 3)),
    "conv-5x5": (both_ways(F.conv2d, padding=2), (32, 32, 14, 14), (64, 32, 5, 5)),
    "conv-grey-stem": (both_ways(F.conv2d), (64, 1, 28, 28), (32, 1, 3, 3)),
    "conv-strided": (both_ways(F.conv2d, stride=2, padding=1), (8, 128, 28, 28), (256, 128, 3, 3)),
    "conv-depthwise": (both_ways(F.conv2d, padding=1, groups=144), (8, 144, 56, 56), (144, 1, 3, 3)),
    "conv-depthwise-strided": (both_ways(F.conv2d, stride=2, padding=1, groups=96), (8, 96, 56, 56), (96, 1, 3, 3)),
    "conv-grouped": (both_ways(F.conv2d, padding=1, groups=32), (8, 256, 28, 28), (256, 8, 3, 3)),
    "conv-transposed": (both_ways(F.conv_transpose2d, stride=2, padding=1), (16, 128, 16, 16), (128, 64, 4, 4)),
    "conv-1d": (both_ways(F.conv1d, padding=2), (16, 64, 1024), (128, 64, 5)),
    "sum-all": (torch.sum, SQUARE),
    "sum-rows": (lambda x: x.sum(1), SQUARE),
    "sum-columns": (lambda x: x.sum(0), SQUARE),
    "mean-middle": (lambda x: x.mean(1), (256, 128, 128)),
    "sum-short-rows": (lambda x: x.sum(1), (1 << 18, 16)),
    "argmax-rows": (lambda x: x.argmax(1), SQUARE),
    "var-rows": (lambda x: x.var(1), SQUARE),
    "cumsum": (lambda x: x.cumsum(1), SQUARE),
    "softmax-rows": (lambda x: x.softmax(1), (4096, 1024)),
    "softmax-short-rows": (lambda x: x.softmax(1), (65536, 64)),
    "softmax-long-rows": (lambda x: x.softmax(1), (64, 50304)),
    "softmax-columns": (lambda x: x.softmax(0), (1024, 4096)),
    "cross-entropy": (lambda x, y: both_ways(F.cross_entropy, target=y)(x), (1024, 4096), places(1024, 4096)),
    "layer-norm": (both_ways(lambda x, w, b: F.layer_norm(x, (768,), w, b)), (4096, 768), (768,), (768,)),
    "batch-norm": (both_ways(lambda x, w, b: F.batch_norm(x, None, None, w, b, True)), IMAGES, (64,), (64,)),
    "group-norm": (both_ways(lambda x, w, b: F.group_norm(x, 8, w, b)), IMAGES, (64,), (64,)),
    "attention": (both_ways(F.scaled_dot_product_attention, is_causal=True), *[(4, 8, 512, 64)] * 3),
    "gelu": (both_ways(F.gelu), SQUARE),
    "max-pool": (both_ways(F.max_pool2d, kernel_size=3, stride=2, padding=1), IMAGES),
    "avg-pool": (both_ways(F.avg_pool2d, kernel_size=2), IMAGES),
    "interpolate-nearest": (lambda x: F.interpolate(x, scale_factor=2), (8, 64, 32, 32)),
    "interpolate-bilinear": (lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), (8, 64, 32, 32)),
    "embedding": (lambda w, i: both_ways(lambda t: F.embedding(i, t))(w), (8192, 512), places(4096, 8192)),
    "index-rows": (lambda x, i: x[i], (16384, 256), places(8192, 16384)),
    "index-mask": (lambda x: x[x > 0], (1024, 1024)),
    "gather": (lambda x, i: x.gather(1, i), SQUARE, picks(*SQUARE)),
    "gather-small": (lambda x, i: x.gather(1, i), (256, 128), picks(256, 128)),
    "scatter-add": (lambda x, i: torch.zeros_like(x).scatter_add_(1, i, x), SQUARE, picks(*SQUARE)),
    "index-add": (lambda x, i: x.new_zeros(1024, 128).index_add_(0, i, x), (16384, 128), places(16384, 1024)),
    "cat": (lambda a, b: torch.cat([a, b], 1), (4096, 512), (4096, 512)),
    "transposing-copy": (lambda x: x.t().contiguous(), SQUARE),
    "bytes-to-floats": (
        lambda x: x.float() / 255,
        lambda device: torch.randint(0, 256, IMAGES).to(device, torch.uint8),
    ),
    "sort-rows": (lambda x: x.sort(1)[0], (512, 1024)),
    "sort-long": (lambda x: x.sort()[0], (1 << 20,)),
    "topk": (lambda x: x.topk(10, 1)[0], (64, 50304)),
    "randn": (lambda x: torch.randn_like(x).abs().clamp(0, 0) + 1, (1024, 1024)),
    "dropout": (lambda x: F.dropout(x).clamp(0, 0) + 1, (1024, 1024)),
    "data-loader": (lambda loader: list(loader)[-1], photos),
}


def prepare(name: str, device: str) -> Callable[[], float]:
    """On a GPU a call is ten runs, so that the one wait for a result counts for little."""
    op, *arguments = CASES[name]
    tensors = [item(device) if callable(item) else torch.randn(item).to(device) for item in arguments]

    def call() -> float:
        results = [op(*tensors) for _ in range(1 if device == "cpu" else 10)]
        if device != "cpu":
            torch.cuda.synchronize()
        return float(results[-1][(-1,) * results[-1].ndim].item())

    return call
