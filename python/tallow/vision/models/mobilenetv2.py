"""Inverted residual blocks with linear bottlenecks (Sandler et al. 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, _make_divisible, initialize
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["MobileNetV2", "MobileNet_V2_Weights", "mobilenet_v2"]

# Expansion, channels, blocks and stride of each stage.
_STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]


class InvertedResidual(nn.Module):
    """Widens, filters each channel and narrows; the input is added if the shape stays."""

    def __init__(self, inp: int, oup: int, stride: int, expand_ratio: float, norm_layer: Layer | None = None) -> None:
        super().__init__()
        norm, width = norm_layer or nn.BatchNorm2d, round(inp * expand_ratio)
        conv = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.ReLU6)
        self.conv = nn.Sequential(*([conv(inp, width, 1)] if expand_ratio != 1 else []))
        self.conv.extend([conv(width, width, 3, stride, groups=width), nn.Conv2d(width, oup, 1, bias=False), norm(oup)])
        self.stride, self.out_channels, self.use_res_connect = stride, oup, stride == 1 and inp == oup
        self._is_cn = stride > 1

    def forward(self, x: Tensor) -> Any:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Module):
    """Stages of inverted residual blocks, with all widths scaled by `width_mult`."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: Layer | None = None,
        norm_layer: Layer | None = None,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        norm, block = norm_layer or nn.BatchNorm2d, block or InvertedResidual
        conv = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.ReLU6)
        width = _make_divisible(32 * width_mult, round_nearest)
        self.last_channel = _make_divisible(1280 * max(width_mult, 1), round_nearest)
        self.features = nn.Sequential(conv(3, width, 3, 2))
        for expansion, channels, depth, first_stride in (
            _STAGES if inverted_residual_setting is None else inverted_residual_setting
        ):
            for stride in [first_stride] + [1] * (depth - 1):
                inputs, width = width, _make_divisible(channels * width_mult, round_nearest)
                self.features.append(block(inputs, width, stride, expand_ratio=expansion, norm_layer=norm))
        self.features.append(conv(width, self.last_channel, 1))
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(self.last_channel, num_classes))
        initialize(self)

    def forward(self, x: Tensor) -> Any:
        return self.classifier(nn.functional.adaptive_avg_pool2d(self.features(x), 1).flatten(1))


mobilenet_v2, MobileNet_V2_Weights = define(
    "MobileNet_V2", MobileNetV2, published("mobilenet_v2-b0353104.pth"), V2=published("mobilenet_v2-7ebf99e0.pth", 232)
)
