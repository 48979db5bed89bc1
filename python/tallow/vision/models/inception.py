"""Inception blocks with their large filters factored into small ones (Szegedy et al. 2015)."""

from __future__ import annotations

import re
from collections import namedtuple
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer
from tallow.vision.models.googlenet import BasicConv2d as _Conv
from tallow.vision.models.googlenet import centred

__all__ = ["Inception3", "InceptionOutputs", "Inception_V3_Weights", "inception_v3"]

InceptionOutputs = namedtuple("InceptionOutputs", ["logits", "aux_logits"])
_ROW, _COLUMN = (1, 7), (7, 1)


class BasicConv2d(_Conv):
    """A convolution, batch norm and ReLU."""


class _Mixed(nn.Module):
    """Branches that are joined along the channels.

    Layers are named for their branch and their place in it. A branch may end in a fork, of layers "a" and "b".
    """

    _halves = False  # the size, by each branch's last layer, and adds the pooled input

    def __init__(self, inputs: int, conv: Layer | None, **branches: list[tuple[int, Any]]) -> None:
        super().__init__()
        for branch, layers in branches.items():
            width = inputs
            for place, (outputs, kernel) in enumerate(layers, 1):
                name = f"branch{branch.removeprefix('of')}" + (f"_{place}" if len(layers) > 1 else "")
                for fork, size in {"a": (1, 3), "b": (3, 1)}.items() if kernel == "fork" else [("", kernel)]:
                    padding = size // 2 if isinstance(size, int) else (size[0] // 2, size[1] // 2)
                    steps = {"stride": 2} if self._halves and place == len(layers) else {"padding": padding}
                    self.add_module(name + fork, (conv or BasicConv2d)(width, outputs, kernel_size=size, **steps))
                width = outputs

    def forward(self, x: Tensor) -> Tensor:
        results = []
        for branch, layers in groupby(self.named_children(), lambda child: re.sub(r"_\d.?$", "", child[0])):
            y, forks = F.avg_pool2d(x, 3, 1, 1) if branch == "branch_pool" else x, []
            for name, layer in layers:
                if name.endswith(("a", "b")):
                    forks.append(layer(y))
                else:
                    y = layer(y)
            results += forks or [y]
        return _core.cat([*results, F.max_pool2d(x, 3, 2)] if self._halves else results, 1)


class InceptionA(_Mixed):
    """The block for 35x35 features."""

    def __init__(self, in_channels: int, pool_features: int, conv_block: Layer | None = None) -> None:
        super().__init__(
            in_channels,
            conv_block,
            of1x1=[(64, 1)],
            of5x5=[(48, 1), (64, 5)],
            of3x3dbl=[(64, 1), (96, 3), (96, 3)],
            of_pool=[(pool_features, 1)],
        )


class InceptionB(_Mixed):
    """The block from 35x35 to 17x17."""

    _halves = True

    def __init__(self, in_channels: int, conv_block: Layer | None = None) -> None:
        super().__init__(in_channels, conv_block, of3x3=[(384, 3)], of3x3dbl=[(64, 1), (96, 3), (96, 3)])


class InceptionC(_Mixed):
    """The block for 17x17 features."""

    def __init__(self, in_channels: int, channels_7x7: int, conv_block: Layer | None = None) -> None:
        first, row, column = ((channels_7x7, kernel) for kernel in (1, _ROW, _COLUMN))
        super().__init__(
            in_channels,
            conv_block,
            of1x1=[(192, 1)],
            of7x7=[first, row, (192, _COLUMN)],
            of7x7dbl=[first, column, row, column, (192, _ROW)],
            of_pool=[(192, 1)],
        )


class InceptionD(_Mixed):
    """The block from 17x17 to 8x8."""

    _halves = True

    def __init__(self, in_channels: int, conv_block: Layer | None = None) -> None:
        factored = [(192, kernel) for kernel in (1, _ROW, _COLUMN, 3)]
        super().__init__(in_channels, conv_block, of3x3=[(192, 1), (320, 3)], of7x7x3=factored)


class InceptionE(_Mixed):
    """The block for 8x8 features."""

    def __init__(self, in_channels: int, conv_block: Layer | None = None) -> None:
        super().__init__(
            in_channels,
            conv_block,
            of1x1=[(320, 1)],
            of3x3=[(384, 1), (384, "fork")],
            of3x3dbl=[(448, 1), (384, 3), (384, "fork")],
            of_pool=[(192, 1)],
        )


class InceptionAux(nn.Module):
    """A small classifier that gives the middle of the network a loss of its own."""

    def __init__(self, in_channels: int, num_classes: int, conv_block: Layer | None = None) -> None:
        super().__init__()
        conv = conv_block or BasicConv2d
        self.conv0, self.conv1 = conv(in_channels, 128, kernel_size=1), conv(128, 768, kernel_size=5)
        self.fc = nn.Linear(768, num_classes)

    def forward(self, x: Tensor) -> Any:
        return self.fc(self.conv1(self.conv0(F.avg_pool2d(x, 5, 3))).mean((2, 3)))


class Inception3(nn.Module):
    """For images of 299x299. With `aux_logits`, training returns the auxiliary classifier's scores as well."""

    def __init__(
        self,
        num_classes: int = 1000,
        aux_logits: bool = True,
        transform_input: bool = False,
        inception_blocks: Sequence[Layer] | None = None,
        init_weights: bool | None = None,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        usual = BasicConv2d, InceptionA, InceptionB, InceptionC, InceptionD, InceptionE, InceptionAux
        conv, a, b, c, d, e, auxiliary = inception_blocks or usual
        self.aux_logits, self.transform_input = aux_logits, transform_input
        self.Conv2d_1a_3x3, self.Conv2d_2a_3x3 = conv(3, 32, kernel_size=3, stride=2), conv(32, 32, kernel_size=3)
        self.Conv2d_2b_3x3, self.maxpool1 = conv(32, 64, kernel_size=3, padding=1), nn.MaxPool2d(3, 2)
        self.Conv2d_3b_1x1, self.Conv2d_4a_3x3 = conv(64, 80, kernel_size=1), conv(80, 192, kernel_size=3)
        self.maxpool2 = nn.MaxPool2d(3, 2)
        self.Mixed_5b, self.Mixed_5c, self.Mixed_5d, self.Mixed_6a = a(192, 32), a(256, 64), a(288, 64), b(288)
        self.Mixed_6b, self.Mixed_6c, self.Mixed_6d, self.Mixed_6e = (c(768, width) for width in (128, 160, 160, 192))
        self.AuxLogits = auxiliary(768, num_classes) if aux_logits else None
        self.Mixed_7a, self.Mixed_7b, self.Mixed_7c = d(768), e(1280), e(2048)
        self.avgpool, self.dropout = nn.AdaptiveAvgPool2d((1, 1)), nn.Dropout(dropout)
        self.fc = nn.Linear(2048, num_classes)
        for name, module in self.named_modules() if init_weights is not False else ():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.trunc_normal_(module.weight, std=0.001 if name == "AuxLogits.fc" else 0.1)

    def _from_published(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        return {key: value for key, value in state.items() if self.aux_logits or not key.startswith("AuxLogits")}

    def _transform_input(self, x: Tensor) -> Tensor:
        return centred(x) if self.transform_input else x

    def forward(self, x: Tensor) -> Any:
        x = self.maxpool1(self.Conv2d_2b_3x3(self.Conv2d_2a_3x3(self.Conv2d_1a_3x3(self._transform_input(x)))))
        x = self.maxpool2(self.Conv2d_4a_3x3(self.Conv2d_3b_1x1(x)))
        x = self.Mixed_6a(self.Mixed_5d(self.Mixed_5c(self.Mixed_5b(x))))
        x = self.Mixed_6e(self.Mixed_6d(self.Mixed_6c(self.Mixed_6b(x))))
        scores = self.AuxLogits(x) if self.training and self.AuxLogits is not None else None
        x = self.Mixed_7c(self.Mixed_7b(self.Mixed_7a(x)))
        logits = self.fc(self.dropout(self.avgpool(x)).flatten(1))
        return InceptionOutputs(logits, scores) if self.training and self.aux_logits else logits


def _make(_published: bool = False, **options: Any) -> Inception3:
    usual: dict[str, Any] = {"transform_input": True, "init_weights": False} if _published else {}
    return Inception3(**usual | options)


inception_v3, Inception_V3_Weights = define(
    "Inception_V3", _make, published("inception_v3_google-0cc3c7bd.pth", 342, 299, {"_published": True})
)
