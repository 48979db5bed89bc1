"""Stacks of 3x3 convolutions (Simonyan and Zisserman 2014)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import nn
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Classifier, initialize
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = [
    "VGG",
    "VGG11_BN_Weights",
    "VGG11_Weights",
    "VGG13_BN_Weights",
    "VGG13_Weights",
    "VGG16_BN_Weights",
    "VGG16_Weights",
    "VGG19_BN_Weights",
    "VGG19_Weights",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]

# By the paper's letters: channels of each convolution, and "M" for a pooling.
cfgs = {
    letter: [step for width, depth in zip((64, 128, 256, 512, 512), depths) for step in [width] * depth + ["M"]]
    for letter, depths in zip("ABDE", [(1, 1, 2, 2, 2), (2, 2, 2, 2, 2), (2, 2, 3, 3, 3), (2, 2, 4, 4, 4)])
}


def make_layers(cfg: Sequence[Any], batch_norm: bool = False) -> nn.Sequential:
    """Returns the convolutions and poolings that a list such as those of `cfgs` describes."""
    layers, inputs = nn.Sequential(), 3
    for step in cfg:
        if step == "M":
            layers.append(nn.MaxPool2d(2, 2))
        else:
            layers.extend(
                Conv2dNormActivation(inputs, step, norm_layer=nn.BatchNorm2d if batch_norm else None, bias=True)
            )
            inputs = step
    return layers


class VGG(Classifier):
    """Features of 512 channels, followed by three linear layers."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features, self.avgpool, self.classifier = features, nn.AdaptiveAvgPool2d((7, 7)), nn.Sequential()
        for width in (512 * 7 * 7, 4096):
            self.classifier.extend([nn.Linear(width, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(4096, num_classes))
        if init_weights:
            initialize(self)


def _define(title: str, letter: str, checksum: str, **others: Any) -> Any:
    def make(**options: Any) -> VGG:
        return VGG(make_layers(cfgs[letter], title.endswith("BN")), **options)

    return define(title, make, published(f"{title.lower()}-{checksum}.pth", options=_LOADED), **others)


_LOADED = {"init_weights": False}
_FEATURES = published(
    "vgg16_features-amdegroot-88682ab5.pth", options=_LOADED, mean=(0.48235, 0.45882, 0.40784), std=(1 / 255,) * 3
)
vgg11, VGG11_Weights = _define("VGG11", "A", "8a719046")
vgg13, VGG13_Weights = _define("VGG13", "B", "19584684")
vgg16, VGG16_Weights = _define("VGG16", "D", "397923af", FEATURES=_FEATURES)
vgg19, VGG19_Weights = _define("VGG19", "E", "dcbb9e9d")
vgg11_bn, VGG11_BN_Weights = _define("VGG11_BN", "A", "6002323d")
vgg13_bn, VGG13_BN_Weights = _define("VGG13_BN", "B", "abd245e5")
vgg16_bn, VGG16_BN_Weights = _define("VGG16_BN", "D", "6c64b313")
vgg19_bn, VGG19_BN_Weights = _define("VGG19_BN", "E", "c79401a0")
