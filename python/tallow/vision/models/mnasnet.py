"""Inverted residual blocks, found by a search that counts the time on a phone (Tan et al. 2018)."""

from __future__ import annotations

from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import _make_divisible, initialize
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = [
    "MNASNet",
    "MNASNet0_5_Weights",
    "MNASNet0_75_Weights",
    "MNASNet1_0_Weights",
    "MNASNet1_3_Weights",
    "mnasnet0_5",
    "mnasnet0_75",
    "mnasnet1_0",
    "mnasnet1_3",
]

# Channels, kernel, stride, expansion and blocks of each stage.
_STAGES = [(24, 3, 2, 3, 3), (40, 5, 2, 3, 3), (80, 5, 2, 6, 3), (96, 3, 1, 6, 2), (192, 5, 2, 6, 4), (320, 3, 1, 6, 1)]
_conv = partial(Conv2dNormActivation, norm_layer=partial(nn.BatchNorm2d, momentum=1 - 0.9997))


def _filter_and_narrow(width: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    return [*_conv(width, width, kernel, stride, groups=width), *_conv(width, outputs, 1, activation_layer=None)]


class _InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, expansion: int) -> None:
        super().__init__()
        width, self.apply_residual = inputs * expansion, inputs == outputs and stride == 1
        self.layers = nn.Sequential(*_conv(inputs, width, 1), *_filter_and_narrow(width, outputs, kernel, stride))

    def forward(self, x: Tensor) -> Any:
        return self.layers(x) + x if self.apply_residual else self.layers(x)


class MNASNet(nn.Module):
    """Six stages, with all widths scaled by `alpha`."""

    _version = 2

    def __init__(self, alpha: float, num_classes: int = 1000, dropout: float = 0.2) -> None:
        super().__init__()
        if alpha <= 0:
            raise ValueError(f"alpha must be positive, not {alpha}")
        self.alpha, self.num_classes = alpha, num_classes
        stem, width = _make_divisible(32 * alpha), _make_divisible(16 * alpha)
        self.layers = nn.Sequential(*_conv(3, stem, 3, 2), *_filter_and_narrow(stem, width, 3, 1))
        for channels, kernel, stride, expansion, depth in _STAGES:
            inputs, width = width, _make_divisible(channels * alpha)
            shapes = [(inputs, stride)] + [(width, 1)] * (depth - 1)
            self.layers.append(
                nn.Sequential(*(_InvertedResidual(n, width, kernel, step, expansion) for n, step in shapes))
            )
        self.layers.extend(_conv(width, 1280, 1))
        self.classifier = nn.Sequential(nn.Dropout(dropout, inplace=True), nn.Linear(1280, num_classes))
        initialize(self, linear=partial(nn.init.kaiming_uniform_, mode="fan_out", nonlinearity="sigmoid"))

    def forward(self, x: Tensor) -> Any:
        return self.classifier(self.layers(x).mean((2, 3)))


def _define(alpha: float, file: str, resize_size: int) -> Any:
    return define(
        f"MNASNet{alpha}".replace(".", "_"), partial(MNASNet, alpha), published(f"mnasnet{file}.pth", resize_size)
    )


mnasnet0_5, MNASNet0_5_Weights = _define(0.5, "0.5_top1_67.823-3ffadce67e", 256)
mnasnet0_75, MNASNet0_75_Weights = _define(0.75, "0_75-7090bc5f", 232)
mnasnet1_0, MNASNet1_0_Weights = _define(1.0, "1.0_top1_73.512-f206786ef8", 256)
mnasnet1_3, MNASNet1_3_Weights = _define(1.3, "1_3-a4c69d6f", 232)
