"""One network scaled in width and depth together (Tan and Le 2019), and its second version (2021)."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Classifier, Layer, _make_divisible, initialize
from tallow.vision.ops.misc import Conv2dNormActivation, SqueezeExcitation, StochasticDepth

__all__ = [
    "EfficientNet",
    "EfficientNet_B0_Weights",
    "EfficientNet_B1_Weights",
    "EfficientNet_B2_Weights",
    "EfficientNet_B3_Weights",
    "EfficientNet_B4_Weights",
    "EfficientNet_B5_Weights",
    "EfficientNet_B6_Weights",
    "EfficientNet_B7_Weights",
    "EfficientNet_V2_L_Weights",
    "EfficientNet_V2_M_Weights",
    "EfficientNet_V2_S_Weights",
    "efficientnet_b0",
    "efficientnet_b1",
    "efficientnet_b2",
    "efficientnet_b3",
    "efficientnet_b4",
    "efficientnet_b5",
    "efficientnet_b6",
    "efficientnet_b7",
    "efficientnet_v2_l",
    "efficientnet_v2_m",
    "efficientnet_v2_s",
]


class _Block(nn.Module):
    """Adds its branch to the input if the shape stays, and drops it at random while training."""

    def __init__(self, cnf: MBConvConfig, stochastic_depth_prob: float, norm_layer: Layer) -> None:
        super().__init__()
        conv = partial(Conv2dNormActivation, norm_layer=norm_layer, activation_layer=nn.SiLU)
        self.block = nn.Sequential(*self._branch(cnf, _make_divisible(cnf.input_channels * cnf.expand_ratio), conv))
        self.stochastic_depth, self.out_channels = StochasticDepth(stochastic_depth_prob, "row"), cnf.out_channels
        self.use_res_connect = cnf.stride == 1 and cnf.input_channels == cnf.out_channels

    def _branch(self, cnf: MBConvConfig, width: int, conv: Layer) -> Iterator[nn.Module]:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Any:
        return self.stochastic_depth(self.block(x)) + x if self.use_res_connect else self.block(x)


class MBConv(_Block):
    """Widens, filters each channel, gates and narrows."""

    def _branch(self, cnf: MBConvConfig, width: int, conv: Layer) -> Iterator[nn.Module]:
        if width != cnf.input_channels:
            yield conv(cnf.input_channels, width, 1)
        yield conv(width, width, cnf.kernel, cnf.stride, groups=width)
        yield SqueezeExcitation(width, max(cnf.input_channels // 4, 1), partial(nn.SiLU, inplace=True))
        yield conv(width, cnf.out_channels, 1, activation_layer=None)


class FusedMBConv(_Block):
    """Widens and filters in one full convolution, and narrows."""

    def _branch(self, cnf: MBConvConfig, width: int, conv: Layer) -> Iterator[nn.Module]:
        widens = width != cnf.input_channels
        yield conv(cnf.input_channels, width if widens else cnf.out_channels, cnf.kernel, cnf.stride)
        if widens:
            yield conv(width, cnf.out_channels, 1, activation_layer=None)


class MBConvConfig:
    """The shape of one stage, scaled in width and depth."""

    def __init__(
        self,
        expand_ratio: float,
        kernel: int,
        stride: int,
        input_channels: int,
        out_channels: int,
        num_layers: int,
        width_mult: float = 1.0,
        depth_mult: float = 1.0,
        block: Layer | None = None,
    ) -> None:
        self.expand_ratio, self.kernel, self.stride, self.block = expand_ratio, kernel, stride, block or MBConv
        self.input_channels = _make_divisible(input_channels * width_mult)
        self.out_channels = _make_divisible(out_channels * width_mult)
        self.num_layers = math.ceil(num_layers * depth_mult)


class FusedMBConvConfig(MBConvConfig):
    """The shape of one stage of fused blocks."""

    def __init__(
        self,
        expand_ratio: float,
        kernel: int,
        stride: int,
        input_channels: int,
        out_channels: int,
        num_layers: int,
        block: Layer | None = None,
    ) -> None:
        super().__init__(
            expand_ratio, kernel, stride, input_channels, out_channels, num_layers, block=block or FusedMBConv
        )


class EfficientNet(Classifier):
    """The stages that a list of configurations describes; deeper blocks are dropped more often."""

    def __init__(
        self,
        inverted_residual_setting: Sequence[MBConvConfig],
        dropout: float,
        stochastic_depth_prob: float = 0.2,
        num_classes: int = 1000,
        norm_layer: Layer | None = None,
        last_channel: int | None = None,
    ) -> None:
        super().__init__()
        norm, stages = norm_layer or nn.BatchNorm2d, inverted_residual_setting
        conv = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.SiLU)
        total = sum(stage.num_layers for stage in stages)
        chances = (stochastic_depth_prob * depth / total for depth in range(total))
        self.features = nn.Sequential(conv(3, stages[0].input_channels, 3, 2))
        for stage in stages:
            later = copy.copy(stage)
            later.input_channels, later.stride = stage.out_channels, 1
            shapes = [stage] + [later] * (stage.num_layers - 1)
            self.features.append(nn.Sequential(*(stage.block(shape, next(chances), norm) for shape in shapes)))
        width = last_channel or 4 * stages[-1].out_channels
        self.features.append(conv(stages[-1].out_channels, width, 1))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(nn.Dropout(dropout, inplace=True), nn.Linear(width, num_classes))
        initialize(self, linear=lambda weight: nn.init.uniform_(weight, -(num_classes**-0.5), num_classes**-0.5))


def _first(number: int, width: float, depth: float, dropout: float, file: str, *sizes: int, **others: Any) -> Any:
    """The baseline's stages, by column: expansion, kernel, stride, channels in and out, blocks."""
    channels = (32, 16, 24, 40, 80, 112, 192, 320)
    columns = (1, 6, 6, 6, 6, 6, 6), (3, 3, 5, 3, 5, 5, 3), (1, 2, 2, 2, 1, 2, 1), channels, channels[1:]
    rows = zip(*columns, (1, 2, 2, 3, 3, 4, 1), [width] * 7, [depth] * 7)
    stages = [MBConvConfig(*row) for row in rows]
    norm = partial(nn.BatchNorm2d, eps=1e-3, momentum=0.01) if number >= 5 else None
    weights = published(f"efficientnet_b{number}_{file}.pth", sizes[0], sizes[1], interpolation="bicubic")
    make = partial(EfficientNet, stages, dropout=dropout, norm_layer=norm)
    return define(f"EfficientNet_B{number}", make, weights, **others)


def _second(letter: str, channels: Sequence[int], depths: Sequence[int], dropout: float, weights: Any) -> Any:
    rows = zip((1, 4, 4, 4, 6, 6, 6), (3,) * 7, (1, 2, 2, 2, 1, 2, 1), [channels[0], *channels], channels, depths)
    stages = [(FusedMBConvConfig if place < 3 else MBConvConfig)(*row) for place, row in enumerate(rows)]
    make = partial(
        EfficientNet, stages, dropout=dropout, norm_layer=partial(nn.BatchNorm2d, eps=1e-3), last_channel=1280
    )
    return define(f"EfficientNet_V2_{letter}", make, weights)


_B1_V2 = published("efficientnet_b1-c27df63c.pth", 255, 240)
efficientnet_b0, EfficientNet_B0_Weights = _first(0, 1.0, 1.0, 0.2, "rwightman-7f5810bc", 256, 224)
efficientnet_b1, EfficientNet_B1_Weights = _first(1, 1.0, 1.1, 0.2, "rwightman-bac287d4", 256, 240, V2=_B1_V2)
efficientnet_b2, EfficientNet_B2_Weights = _first(2, 1.1, 1.2, 0.3, "rwightman-c35c1473", 288, 288)
efficientnet_b3, EfficientNet_B3_Weights = _first(3, 1.2, 1.4, 0.3, "rwightman-b3899882", 320, 300)
efficientnet_b4, EfficientNet_B4_Weights = _first(4, 1.4, 1.8, 0.4, "rwightman-23ab8bcd", 384, 380)
efficientnet_b5, EfficientNet_B5_Weights = _first(5, 1.6, 2.2, 0.4, "lukemelas-1a07897c", 456, 456)
efficientnet_b6, EfficientNet_B6_Weights = _first(6, 1.8, 2.6, 0.5, "lukemelas-24a108a5", 528, 528)
efficientnet_b7, EfficientNet_B7_Weights = _first(7, 2.0, 3.1, 0.5, "lukemelas-c5b4e57e", 600, 600)

_S = published("efficientnet_v2_s-dd5fe13b.pth", 384, 384)
_M = published("efficientnet_v2_m-dc08266a.pth", 480, 480)
_L = published("efficientnet_v2_l-59c71312.pth", 480, 480, interpolation="bicubic", mean=(0.5,) * 3, std=(0.5,) * 3)
efficientnet_v2_s, EfficientNet_V2_S_Weights = _second("S", (24, 48, 64, 128, 160, 256), (2, 4, 4, 6, 9, 15), 0.2, _S)
efficientnet_v2_m, EfficientNet_V2_M_Weights = _second(
    "M", (24, 48, 80, 160, 176, 304, 512), (3, 5, 5, 7, 14, 18, 5), 0.3, _M
)
efficientnet_v2_l, EfficientNet_V2_L_Weights = _second(
    "L", (32, 64, 96, 192, 224, 384, 640), (4, 7, 7, 10, 19, 25, 7), 0.4, _L
)
