"""Context from convolutions of several dilations side by side (Chen et al. 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision.models._api import define_on
from tallow.vision.models.mobilenetv3 import mobilenet_v3_large
from tallow.vision.models.resnet import resnet50, resnet101
from tallow.vision.models.segmentation._utils import _SimpleSegmentationModel, enlarged, on_voc
from tallow.vision.models.segmentation.fcn import assemble
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = [
    "DeepLabV3",
    "DeepLabV3_MobileNet_V3_Large_Weights",
    "DeepLabV3_ResNet50_Weights",
    "DeepLabV3_ResNet101_Weights",
    "deeplabv3_mobilenet_v3_large",
    "deeplabv3_resnet50",
    "deeplabv3_resnet101",
]

_conv = partial(Conv2dNormActivation, inplace=None)


class DeepLabV3(_SimpleSegmentationModel):
    """A backbone and heads that score its features."""


class ASPPConv(nn.Sequential):
    """A dilated 3x3 convolution, batch norm and ReLU."""

    def __init__(self, in_channels: int, out_channels: int, dilation: int) -> None:
        super().__init__(*_conv(in_channels, out_channels, dilation=dilation))


class ASPPPooling(nn.Sequential):
    """Gives every place the same features, made from the whole image's mean."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(nn.AdaptiveAvgPool2d(1), *_conv(in_channels, out_channels, 1))

    def forward(self, input: Tensor) -> Any:
        return enlarged(super().forward(input), input)


class ASPP(nn.Module):
    """Mixes the results of a 1x1 convolution, of dilated ones and of pooling."""

    def __init__(self, in_channels: int, atrous_rates: Sequence[int], out_channels: int = 256) -> None:
        super().__init__()
        widths = in_channels, out_channels
        self.convs = nn.ModuleList([nn.Sequential(*_conv(*widths, 1))])
        self.convs.extend([*(ASPPConv(*widths, rate) for rate in atrous_rates), ASPPPooling(*widths)])
        self.project = nn.Sequential(*_conv(len(self.convs) * out_channels, out_channels, 1), nn.Dropout(0.5))

    def forward(self, x: Tensor) -> Any:
        return self.project(_core.cat([conv(x) for conv in self.convs], 1))


class DeepLabHead(nn.Sequential):
    """ASPP, a 3x3 convolution, and the scores."""

    def __init__(self, in_channels: int, num_classes: int, atrous_rates: Sequence[int] = (12, 24, 36)) -> None:
        super().__init__(ASPP(in_channels, atrous_rates), *_conv(256, 256), nn.Conv2d(256, num_classes, 1))


def _define(classifier: Any, name: str, suffix: str) -> Any:
    make, weights = (
        partial(assemble, DeepLabV3, DeepLabHead),
        on_voc(f"deeplabv3_{name.lower()}{suffix}", aux_loss=True),
    )
    return define_on(classifier, "IMAGENET1K_V1", f"DeepLabV3_{name}", make, **weights)


deeplabv3_resnet50, DeepLabV3_ResNet50_Weights = _define(resnet50, "ResNet50", "_coco-cd0a2569")
deeplabv3_resnet101, DeepLabV3_ResNet101_Weights = _define(resnet101, "ResNet101", "_coco-586e9e4e")
deeplabv3_mobilenet_v3_large, DeepLabV3_MobileNet_V3_Large_Weights = _define(
    mobilenet_v3_large, "MobileNet_V3_Large", "-fc3c493d"
)
