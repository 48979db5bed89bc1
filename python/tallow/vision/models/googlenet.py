"""Blocks that filter at several sizes side by side (Szegedy et al. 2014)."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Sequence
from functools import partial
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Layer
from tallow.vision.transforms._presets import IMAGENET_MEAN, IMAGENET_STD

__all__ = ["GoogLeNet", "GoogLeNetOutputs", "GoogLeNet_Weights", "googlenet"]

GoogLeNetOutputs = namedtuple("GoogLeNetOutputs", ["logits", "aux_logits2", "aux_logits1"])

# The channels of each block: the 1x1 branch, the two layers of each 3x3 branch, and the pooled one.
_BLOCKS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def centred(x: Tensor) -> Tensor:
    """Takes images normalised by ImageNet's statistics to the range -1 to 1, in which Google trained."""
    scale, shift = x.new_tensor([IMAGENET_STD, IMAGENET_MEAN]).view(2, 3, 1, 1)
    return x * (2 * scale) + (2 * shift - 1)


class BasicConv2d(nn.Module):
    """A convolution, batch norm and ReLU."""

    def __init__(self, in_channels: int, out_channels: int, **kwargs: Any) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, bias=False, **kwargs)
        self.bn = nn.BatchNorm2d(out_channels, eps=1e-3)

    def forward(self, x: Tensor) -> Any:
        return F.relu(self.bn(self.conv(x)), inplace=True)


class Inception(nn.Module):
    """Four branches, joined along the channels. As in the published weights, the "5x5" one is 3x3."""

    def __init__(
        self,
        in_channels: int,
        ch1x1: int,
        ch3x3red: int,
        ch3x3: int,
        ch5x5red: int,
        ch5x5: int,
        pool_proj: int,
        conv_block: Layer | None = None,
    ) -> None:
        super().__init__()
        conv = conv_block or BasicConv2d
        narrow, wide = partial(conv, in_channels, kernel_size=1), partial(conv, kernel_size=3, padding=1)
        self.branch1 = narrow(ch1x1)
        self.branch2 = nn.Sequential(narrow(ch3x3red), wide(ch3x3red, ch3x3))
        self.branch3 = nn.Sequential(narrow(ch5x5red), wide(ch5x5red, ch5x5))
        self.branch4 = nn.Sequential(nn.MaxPool2d(3, 1, 1, ceil_mode=True), narrow(pool_proj))

    def forward(self, x: Tensor) -> Tensor:
        return _core.cat([branch(x) for branch in self.children()], 1)


class InceptionAux(nn.Module):
    """A small classifier that gives the middle of the network a loss of its own."""

    def __init__(
        self, in_channels: int, num_classes: int, conv_block: Layer | None = None, dropout: float = 0.7
    ) -> None:
        super().__init__()
        self.conv = (conv_block or BasicConv2d)(in_channels, 128, kernel_size=1)
        self.fc1, self.fc2, self.dropout = nn.Linear(2048, 1024), nn.Linear(1024, num_classes), nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Any:
        return self.fc2(self.dropout(self.fc1(self.conv(F.adaptive_avg_pool2d(x, 4)).flatten(1)).relu_()))


class GoogLeNet(nn.Module):
    """Nine Inception blocks. With `aux_logits`, training returns the two auxiliary classifiers' scores as well."""

    def __init__(
        self,
        num_classes: int = 1000,
        aux_logits: bool = True,
        transform_input: bool = False,
        init_weights: bool | None = None,
        blocks: Sequence[Layer] | None = None,
        dropout: float = 0.2,
        dropout_aux: float = 0.7,
    ) -> None:
        super().__init__()
        conv, block, auxiliary = blocks or (BasicConv2d, Inception, InceptionAux)
        pool = partial(nn.MaxPool2d, stride=2, ceil_mode=True)
        self.aux_logits, self.transform_input = aux_logits, transform_input
        self.conv1, self.maxpool1 = conv(3, 64, kernel_size=7, stride=2, padding=3), pool(3)
        self.conv2, self.conv3 = conv(64, 64, kernel_size=1), conv(64, 192, kernel_size=3, padding=1)
        width = 192
        for name, channels in _BLOCKS.items():
            if name.endswith("a"):
                self.add_module(f"maxpool{int(name[0]) - 1}", pool(2 if name == "5a" else 3))
            self.add_module(f"inception{name}", block(width, *channels))
            width = sum(channels[::2]) + channels[5]
        self.aux1, self.aux2 = (
            auxiliary(n, num_classes, dropout=dropout_aux) if aux_logits else None for n in (512, 528)
        )
        self.avgpool, self.dropout = nn.AdaptiveAvgPool2d((1, 1)), nn.Dropout(dropout)
        self.fc = nn.Linear(width, num_classes)
        for module in self.modules() if init_weights is not False else ():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.trunc_normal_(module.weight, std=0.01)

    def _from_published(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        return {key: value for key, value in state.items() if self.aux_logits or not key.startswith("aux")}

    def forward(self, x: Tensor) -> Any:
        x, scores = centred(x) if self.transform_input else x, []
        x = self.maxpool2(self.conv3(self.conv2(self.maxpool1(self.conv1(x)))))
        x = self.inception4a(self.maxpool3(self.inception3b(self.inception3a(x))))
        scores.append(self.aux1(x) if self.training and self.aux1 is not None else None)
        x = self.inception4d(self.inception4c(self.inception4b(x)))
        scores.append(self.aux2(x) if self.training and self.aux2 is not None else None)
        x = self.inception5b(self.inception5a(self.maxpool4(self.inception4e(x))))
        logits = self.fc(self.dropout(self.avgpool(x).flatten(1)))
        return GoogLeNetOutputs(logits, *scores[::-1]) if self.training and self.aux_logits else logits


def _make(_published: bool = False, **options: Any) -> GoogLeNet:
    usual: dict[str, Any] = {"transform_input": True, "aux_logits": False, "init_weights": False} if _published else {}
    return GoogLeNet(**usual | options)


googlenet, GoogLeNet_Weights = define(
    "GoogLeNet", _make, published("googlenet-1378be20.pth", options={"_published": True})
)
