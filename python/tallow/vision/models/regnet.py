"""Residual networks whose widths follow a quantised line (Radosavovic et al. 2020)."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer, _make_divisible, initialize
from tallow.vision.ops.misc import Conv2dNormActivation, SqueezeExcitation

__all__ = [
    "RegNet",
    "RegNet_X_1_6GF_Weights",
    "RegNet_X_3_2GF_Weights",
    "RegNet_X_8GF_Weights",
    "RegNet_X_16GF_Weights",
    "RegNet_X_32GF_Weights",
    "RegNet_X_400MF_Weights",
    "RegNet_X_800MF_Weights",
    "RegNet_Y_1_6GF_Weights",
    "RegNet_Y_3_2GF_Weights",
    "RegNet_Y_8GF_Weights",
    "RegNet_Y_16GF_Weights",
    "RegNet_Y_32GF_Weights",
    "RegNet_Y_128GF_Weights",
    "RegNet_Y_400MF_Weights",
    "RegNet_Y_800MF_Weights",
    "regnet_x_1_6gf",
    "regnet_x_3_2gf",
    "regnet_x_8gf",
    "regnet_x_16gf",
    "regnet_x_32gf",
    "regnet_x_400mf",
    "regnet_x_800mf",
    "regnet_y_1_6gf",
    "regnet_y_3_2gf",
    "regnet_y_8gf",
    "regnet_y_16gf",
    "regnet_y_32gf",
    "regnet_y_128gf",
    "regnet_y_400mf",
    "regnet_y_800mf",
]


class SimpleStemIN(Conv2dNormActivation):
    """A 3x3 convolution that halves the size."""

    def __init__(self, width_in: int, width_out: int, norm_layer: Layer, activation_layer: Layer) -> None:
        super().__init__(width_in, width_out, 3, 2, norm_layer=norm_layer, activation_layer=activation_layer)


class BottleneckTransform(nn.Sequential):
    """A block's branch: 1x1, grouped 3x3, perhaps a gate, and 1x1."""


class ResBottleneckBlock(nn.Module):
    """Adds a branch to the input, which is projected if the shape changes."""

    def __init__(
        self,
        width_in: int,
        width_out: int,
        stride: int,
        norm_layer: Layer,
        activation_layer: Layer,
        group_width: int = 1,
        bottleneck_multiplier: float = 1.0,
        se_ratio: float | None = None,
    ) -> None:
        super().__init__()
        conv = partial(Conv2dNormActivation, norm_layer=norm_layer, activation_layer=activation_layer)
        width, reshapes = round(width_out * bottleneck_multiplier), width_in != width_out or stride != 1
        self.proj = conv(width_in, width_out, 1, stride, activation_layer=None) if reshapes else None
        self.f = BottleneckTransform()
        self.f.a, self.f.b = conv(width_in, width, 1), conv(width, width, 3, stride, groups=width // group_width)
        if se_ratio:
            self.f.se = SqueezeExcitation(width, round(se_ratio * width_in), activation_layer)
        self.f.c = conv(width, width_out, 1, activation_layer=None)
        self.activation = activation_layer(inplace=True)

    def forward(self, x: Tensor) -> Any:
        return self.activation((x if self.proj is None else self.proj(x)) + self.f(x))


class AnyStage(nn.Sequential):
    """Blocks of one width."""


@dataclass
class BlockParams:
    """The shape of each stage."""

    depths: list[int]
    widths: list[int]
    group_widths: list[int]
    bottleneck_multipliers: list[float]
    strides: list[int]
    se_ratio: float | None = None

    @classmethod
    def from_init_params(
        cls,
        depth: int,
        w_0: int,
        w_a: float,
        w_m: float,
        group_width: int,
        bottleneck_multiplier: float = 1.0,
        se_ratio: float | None = None,
    ) -> BlockParams:
        """Block j has about w_0 + j * w_a channels, rounded to w_0 times a power of w_m. Equal blocks make a stage."""
        if w_a < 0 or w_0 <= 0 or w_m <= 1 or w_0 % 8:
            raise ValueError(f"RegNet needs w_0 a multiple of 8, w_a >= 0 and w_m > 1, not {w_0}, {w_a} and {w_m}")
        powers = (round(math.log(1 + block * w_a / w_0, w_m)) for block in range(depth))
        stages = Counter(round(w_0 * w_m**power / 8) * 8 for power in powers)
        inner = [int(width * bottleneck_multiplier) for width in stages]
        groups = [min(group_width, width) for width in inner]
        widths = [int(_make_divisible(width, group) / bottleneck_multiplier) for width, group in zip(inner, groups)]
        count = len(stages)
        return cls(list(stages.values()), widths, groups, [bottleneck_multiplier] * count, [2] * count, se_ratio)


class RegNet(nn.Module):
    """A stem, the stages that `block_params` describes, and a linear classifier."""

    def __init__(
        self,
        block_params: BlockParams,
        num_classes: int = 1000,
        stem_width: int = 32,
        stem_type: Layer | None = None,
        block_type: Layer | None = None,
        norm_layer: Layer | None = None,
        activation: Layer | None = None,
    ) -> None:
        super().__init__()
        layers, shapes = (norm_layer or nn.BatchNorm2d, activation or nn.ReLU), block_params
        block: Any = block_type or ResBottleneckBlock
        self.stem, self.trunk_output = (stem_type or SimpleStemIN)(3, stem_width, *layers), nn.Sequential()
        stages = zip(shapes.widths, shapes.strides, shapes.depths, shapes.group_widths, shapes.bottleneck_multipliers)
        inputs = stem_width
        inner: list[Any]
        for number, (width, stride, depth, *inner) in enumerate(stages, 1):
            stage = AnyStage()
            for place in range(depth):
                stage.add_module(
                    f"block{number}-{place}", block(inputs, width, stride, *layers, *inner, shapes.se_ratio)
                )
                inputs, stride = width, 1
            self.trunk_output.add_module(f"block{number}", stage)
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d((1, 1)), nn.Linear(inputs, num_classes)
        for conv in self.modules():
            if isinstance(conv, nn.Conv2d):
                nn.init.kaiming_normal_(conv.weight, mode="fan_out")
        initialize(self.fc)

    def forward(self, x: Tensor) -> Any:
        return self.fc(self.avgpool(self.trunk_output(self.stem(x))).flatten(1))


def _define(size: str, line: tuple[int, int, float, float, int], checksums: str, swag: str = "") -> Any:
    """The checksums are those of V1 and V2, and of the weakly supervised weights: tuned whole, and by the head."""
    name, files = f"regnet_{size.lower()}", {}
    for key, checksum, resize_size in zip(("V1", "V2"), checksums.split(), (256, 232)):
        files[key] = published(f"{name}-{checksum}.pth", resize_size)
    for key, checksum, infix, side in zip(("SWAG_E2E_V1", "SWAG_LINEAR_V1"), swag.split(), ("", "_lc"), (384, 224)):
        files[key] = published(f"{name}{infix}_swag-{checksum}.pth", side, side, interpolation="bicubic")
    make = partial(RegNet, BlockParams.from_init_params(*line, se_ratio=0.25 if size[0] == "Y" else None))
    return define(f"RegNet_{size}", make, default="V2" if checksums else "SWAG_E2E_V1", **files)


regnet_x_400mf, RegNet_X_400MF_Weights = _define("X_400MF", (22, 24, 24.48, 2.54, 16), "adf1edd5 62229a5f")
regnet_x_800mf, RegNet_X_800MF_Weights = _define("X_800MF", (16, 56, 35.73, 2.28, 16), "ad17e45c 94a99ebd")
regnet_x_1_6gf, RegNet_X_1_6GF_Weights = _define("X_1_6GF", (18, 80, 34.01, 2.25, 24), "e3633e7f a12f2b72")
regnet_x_3_2gf, RegNet_X_3_2GF_Weights = _define("X_3_2GF", (25, 88, 26.31, 2.25, 48), "f342aeae 7071aa85")
regnet_x_8gf, RegNet_X_8GF_Weights = _define("X_8GF", (23, 80, 49.56, 2.88, 120), "03ceed89 2b70d774")
regnet_x_16gf, RegNet_X_16GF_Weights = _define("X_16GF", (22, 216, 55.59, 2.1, 128), "2007eb11 ba3796d7")
regnet_x_32gf, RegNet_X_32GF_Weights = _define("X_32GF", (23, 320, 69.86, 2.0, 168), "9d47f8d0 6eb8fdc6")
regnet_y_400mf, RegNet_Y_400MF_Weights = _define("Y_400MF", (16, 48, 27.89, 2.09, 8), "c65dace8 e6988f5f")
regnet_y_800mf, RegNet_Y_800MF_Weights = _define("Y_800MF", (14, 56, 38.84, 2.4, 16), "1b27b58c 58fc7688")
regnet_y_1_6gf, RegNet_Y_1_6GF_Weights = _define("Y_1_6GF", (27, 48, 20.71, 2.65, 24), "b11a554e 0d7bc02a")
regnet_y_3_2gf, RegNet_Y_3_2GF_Weights = _define("Y_3_2GF", (21, 80, 42.63, 2.66, 24), "b5a9779c 9180c971")
regnet_y_8gf, RegNet_Y_8GF_Weights = _define("Y_8GF", (17, 192, 76.82, 2.19, 56), "d0d0e4a8 dc2b1b54")
regnet_y_16gf, RegNet_Y_16GF_Weights = _define(
    "Y_16GF", (18, 200, 106.23, 2.48, 112), "9e6ed7dd 3e4a00f9", "43afe44d f3ec0043"
)
regnet_y_32gf, RegNet_Y_32GF_Weights = _define(
    "Y_32GF", (20, 232, 115.89, 2.53, 232), "4dee3f7a 8db6d4b5", "04fdfa75 e1583746"
)
regnet_y_128gf, RegNet_Y_128GF_Weights = _define("Y_128GF", (27, 456, 160.83, 2.52, 264), "", "c8ce3e52 cbe8ce12")
