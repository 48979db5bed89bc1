"""Convolutional networks laid out as transformers are (Liu et al. 2022)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.ops.misc import Conv2dNormActivation, Permute, StochasticDepth

__all__ = [
    "ConvNeXt",
    "ConvNeXt_Base_Weights",
    "ConvNeXt_Large_Weights",
    "ConvNeXt_Small_Weights",
    "ConvNeXt_Tiny_Weights",
    "convnext_base",
    "convnext_large",
    "convnext_small",
    "convnext_tiny",
]


class LayerNorm2d(nn.LayerNorm):
    """Layer norm over the channels of (N, C, H, W)."""

    def forward(self, input: Tensor) -> Any:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class CNBlock(nn.Module):
    """A residual block that filters each channel and then applies a perceptron at each place."""

    def __init__(
        self, dim: int, layer_scale: float, stochastic_depth_prob: float, norm_layer: Layer | None = None
    ) -> None:
        super().__init__()
        norm = norm_layer or partial(nn.LayerNorm, eps=1e-6)
        self.block = nn.Sequential(nn.Conv2d(dim, dim, 7, padding=3, groups=dim), Permute([0, 2, 3, 1]), norm(dim))
        self.block.extend([nn.Linear(dim, 4 * dim), nn.GELU(), nn.Linear(4 * dim, dim), Permute([0, 3, 1, 2])])
        self.layer_scale = nn.Parameter(_core.full((dim, 1, 1), float(layer_scale)))
        self.stochastic_depth = StochasticDepth(stochastic_depth_prob, "row")

    def forward(self, x: Tensor) -> Any:
        return self.stochastic_depth(self.layer_scale * self.block(x)) + x


class CNBlockConfig(NamedTuple):
    """One stage; unless `out_channels` is None, it ends by halving the size."""

    input_channels: int
    out_channels: int | None
    num_layers: int


class ConvNeXt(nn.Module):
    """A stem that cuts 4x4 patches, and stages of blocks; deeper blocks are dropped more often."""

    def __init__(
        self,
        block_setting: Sequence[CNBlockConfig],
        stochastic_depth_prob: float = 0.0,
        layer_scale: float = 1e-6,
        num_classes: int = 1000,
        block: Layer | None = None,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        norm, block = norm_layer or partial(LayerNorm2d, eps=1e-6), block or CNBlock
        total, width = sum(stage.num_layers for stage in block_setting), block_setting[0].input_channels
        chances = (stochastic_depth_prob * depth / max(total - 1, 1) for depth in range(total))
        self.features = nn.Sequential(Conv2dNormActivation(3, width, 4, 4, 0, 1, norm, None, bias=True))
        for inputs, outputs, depth in block_setting:
            self.features.append(nn.Sequential(*(block(inputs, layer_scale, next(chances)) for _ in range(depth))))
            if outputs is not None:
                self.features.append(nn.Sequential(norm(inputs), nn.Conv2d(inputs, outputs, 2, 2)))
            width = outputs or inputs
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(norm(width), nn.Flatten(), nn.Linear(width, num_classes))
        initialize(self, *[partial(nn.init.trunc_normal_, std=0.02)] * 2)

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.avgpool(self.features(x)))


def _define(size: str, width: int, third_depth: int, dropped: float, checksum: str, resize_size: int) -> Any:
    depths = enumerate((3, 3, third_depth, 3))
    stages = [
        CNBlockConfig(width << place, 2 * width << place if place < 3 else None, depth) for place, depth in depths
    ]
    weights = published(f"convnext_{size.lower()}-{checksum}.pth", resize_size)
    return define(f"ConvNeXt_{size}", partial(ConvNeXt, stages, stochastic_depth_prob=dropped), weights)


convnext_tiny, ConvNeXt_Tiny_Weights = _define("Tiny", 96, 9, 0.1, "983f1562", 236)
convnext_small, ConvNeXt_Small_Weights = _define("Small", 96, 27, 0.4, "0c510722", 230)
convnext_base, ConvNeXt_Base_Weights = _define("Base", 128, 27, 0.5, "6075fbad", 232)
convnext_large, ConvNeXt_Large_Weights = _define("Large", 192, 27, 0.5, "ea097f82", 232)
