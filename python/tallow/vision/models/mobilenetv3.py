"""Inverted residual blocks with gates and hard activations, found by search (Howard et al. 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Classifier, Layer, _make_divisible, initialize
from tallow.vision.ops.misc import Conv2dNormActivation, SqueezeExcitation

__all__ = [
    "MobileNetV3",
    "MobileNet_V3_Large_Weights",
    "MobileNet_V3_Small_Weights",
    "mobilenet_v3_large",
    "mobilenet_v3_small",
]

# The paper's tables, a block a row: kernel, inner channels, output channels, gated, activation, stride.
_LARGE = """
3 16 16 - RE 1,    3 64 24 - RE 2,    3 72 24 - RE 1,     5 72 40 SE RE 2,    5 120 40 SE RE 1,
5 120 40 SE RE 1,  3 240 80 - HS 2,   3 200 80 - HS 1,    3 184 80 - HS 1,    3 184 80 - HS 1,
3 480 112 SE HS 1, 3 672 112 SE HS 1, 5 672 160 SE HS 2,  5 960 160 SE HS 1,  5 960 160 SE HS 1"""
_SMALL = """
3 16 16 SE RE 2,   3 72 24 - RE 2,    3 88 24 - RE 1,     5 96 40 SE HS 2,    5 240 40 SE HS 1,  5 240 40 SE HS 1,
5 120 48 SE HS 1,  5 144 48 SE HS 1,  5 288 96 SE HS 2,   5 576 96 SE HS 1,   5 576 96 SE HS 1"""
_TAIL_BLOCKS = 3


@dataclass
class InvertedResidualConfig:
    """The shape of one block; its channels are scaled by `width_mult` and rounded."""

    input_channels: int
    kernel: int
    expanded_channels: int
    out_channels: int
    use_se: bool
    activation: str
    stride: int
    dilation: int
    width_mult: float

    def __post_init__(self) -> None:
        for name in ("input_channels", "expanded_channels", "out_channels"):
            setattr(self, name, _make_divisible(getattr(self, name) * self.width_mult))


class InvertedResidual(nn.Module):
    """Widens, filters each channel, gates and narrows; the input is added if the shape stays."""

    def __init__(self, cnf: InvertedResidualConfig, norm_layer: Layer) -> None:
        super().__init__()
        activation, width = nn.Hardswish if cnf.activation == "HS" else nn.ReLU, cnf.expanded_channels
        conv = partial(Conv2dNormActivation, norm_layer=norm_layer, activation_layer=activation)
        self.block = nn.Sequential(*([conv(cnf.input_channels, width, 1)] if width != cnf.input_channels else []))
        stride = cnf.stride if cnf.dilation == 1 else 1
        self.block.append(conv(width, width, cnf.kernel, stride, groups=width, dilation=cnf.dilation))
        if cnf.use_se:
            self.block.append(SqueezeExcitation(width, _make_divisible(width // 4), scale_activation=nn.Hardsigmoid))
        self.block.append(conv(width, cnf.out_channels, 1, activation_layer=None))
        self.out_channels, self._is_cn = cnf.out_channels, cnf.stride > 1
        self.use_res_connect = cnf.stride == 1 and cnf.input_channels == cnf.out_channels

    def forward(self, x: Tensor) -> Any:
        return self.block(x) + x if self.use_res_connect else self.block(x)


class MobileNetV3(Classifier):
    """The blocks that a list of configurations describes, and a classifier of two layers."""

    def __init__(
        self,
        inverted_residual_setting: Sequence[InvertedResidualConfig],
        last_channel: int,
        num_classes: int = 1000,
        block: Layer | None = None,
        norm_layer: Layer | None = None,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        norm, shapes = norm_layer or partial(nn.BatchNorm2d, eps=1e-3, momentum=0.01), inverted_residual_setting
        conv = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.Hardswish)
        self.features, width = nn.Sequential(conv(3, shapes[0].input_channels, 3, 2)), shapes[-1].out_channels
        self.features.extend(
            [*((block or InvertedResidual)(shape, norm) for shape in shapes), conv(width, 6 * width, 1)]
        )
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(nn.Linear(6 * width, last_channel), nn.Hardswish(inplace=True))
        self.classifier.extend([nn.Dropout(dropout, inplace=True), nn.Linear(last_channel, num_classes)])
        initialize(self)


def _make(
    table: str, last: int, width_mult: float = 1.0, reduced_tail: bool = False, dilated: bool = False, **options: Any
) -> MobileNetV3:
    rows, shapes, inputs, shrink = table.split(","), [], 16, 2 if reduced_tail else 1
    for place, row in enumerate(rows, _TAIL_BLOCKS - len(rows)):  # the tail counts from zero
        kernel, inner, outputs, gate, activation, stride = row.split()
        widths = int(inner) // (shrink if place > 0 else 1), int(outputs) // (shrink if place >= 0 else 1)
        steps = int(stride), 2 if dilated and place >= 0 else 1
        shapes.append(
            InvertedResidualConfig(inputs, int(kernel), *widths, gate == "SE", activation, *steps, width_mult)
        )
        inputs = widths[1]
    return MobileNetV3(shapes, _make_divisible(last // shrink * width_mult), **options)


mobilenet_v3_large, MobileNet_V3_Large_Weights = define(
    "MobileNet_V3_Large",
    partial(_make, _LARGE, 1280),
    published("mobilenet_v3_large-8738ca79.pth"),
    V2=published("mobilenet_v3_large-5c1a4163.pth", 232),
)
mobilenet_v3_small, MobileNet_V3_Small_Weights = define(
    "MobileNet_V3_Small", partial(_make, _SMALL, 1024), published("mobilenet_v3_small-047dcff4.pth")
)
