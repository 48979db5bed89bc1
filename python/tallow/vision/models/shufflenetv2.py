"""Blocks that work on half of the channels, and then shuffle the halves (Ma et al. 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = [
    "ShuffleNetV2",
    "ShuffleNet_V2_X0_5_Weights",
    "ShuffleNet_V2_X1_0_Weights",
    "ShuffleNet_V2_X1_5_Weights",
    "ShuffleNet_V2_X2_0_Weights",
    "shufflenet_v2_x0_5",
    "shufflenet_v2_x1_0",
    "shufflenet_v2_x1_5",
    "shufflenet_v2_x2_0",
]


def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    """Interleaves groups of channels."""
    return x.unflatten(1, (groups, -1)).transpose(1, 2).flatten(1, 2)


def _separable(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    each = Conv2dNormActivation(inputs, inputs, 3, stride, groups=inputs, activation_layer=None)
    return [*each, *Conv2dNormActivation(inputs, outputs, 1)]


class InvertedResidual(nn.Module):
    """Filters one half and keeps the other; with a stride, each half of the result is made from the whole input."""

    def __init__(self, inp: int, oup: int, stride: int) -> None:
        super().__init__()
        half, self.stride = oup // 2, stride
        if stride == 1 and inp != 2 * half:
            raise ValueError(f"without a stride the channels stay, but {inp} are to become {oup}")
        self.branch1 = nn.Sequential(*(_separable(inp, half, stride) if stride > 1 else []))
        first = Conv2dNormActivation(inp if stride > 1 else half, half, 1)
        self.branch2 = nn.Sequential(*first, *_separable(half, half, stride))

    def forward(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, 1) if self.stride == 1 else (x, x)
        return channel_shuffle(_core.cat([self.branch1(first), self.branch2(second)], 1), 2)


class ShuffleNetV2(nn.Module):
    """Three stages; the five widths are the stem's, the stages' and the last convolution's."""

    def __init__(
        self,
        stages_repeats: Sequence[int],
        stages_out_channels: Sequence[int],
        num_classes: int = 1000,
        inverted_residual: Layer = InvertedResidual,
    ) -> None:
        super().__init__()
        if (len(stages_repeats), len(stages_out_channels)) != (3, 5):
            raise ValueError(
                f"ShuffleNetV2 takes 3 depths and 5 widths, not {stages_repeats} and {stages_out_channels}"
            )
        self._stage_out_channels = widths = stages_out_channels
        self.conv1, self.maxpool = nn.Sequential(*Conv2dNormActivation(3, widths[0], 3, 2)), nn.MaxPool2d(3, 2, 1)
        self.stage2, self.stage3, self.stage4 = (
            nn.Sequential(
                inverted_residual(inputs, width, 2), *(inverted_residual(width, width, 1) for _ in range(depth - 1))
            )
            for (inputs, width), depth in zip(pairwise(widths), stages_repeats)
        )
        self.conv5 = nn.Sequential(*Conv2dNormActivation(widths[3], widths[4], 1))
        self.fc = nn.Linear(widths[4], num_classes)

    def forward(self, x: Tensor) -> Any:
        x = self.stage4(self.stage3(self.stage2(self.maxpool(self.conv1(x)))))
        return self.fc(self.conv5(x).mean((2, 3)))


def _define(scale: str, width: int, last: int, file: str, resize_size: int) -> Any:
    make = partial(ShuffleNetV2, [4, 8, 4], [24, width, 2 * width, 4 * width, last])
    return define(f"ShuffleNet_V2_X{scale}", make, published(f"shufflenetv2_x{file}.pth", resize_size))


shufflenet_v2_x0_5, ShuffleNet_V2_X0_5_Weights = _define("0_5", 48, 1024, "0.5-f707e7126e", 256)
shufflenet_v2_x1_0, ShuffleNet_V2_X1_0_Weights = _define("1_0", 116, 1024, "1-5666bf0f80", 256)
shufflenet_v2_x1_5, ShuffleNet_V2_X1_5_Weights = _define("1_5", 176, 1024, "1_5-3c479a10", 232)
shufflenet_v2_x2_0, ShuffleNet_V2_X2_0_Weights = _define("2_0", 244, 2048, "2_0-8be3c8ee", 232)
