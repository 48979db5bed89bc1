"""A classifier made of convolutions alone (Long et al. 2015)."""

from __future__ import annotations

from functools import partial
from typing import Any

from tallow import nn
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import IntermediateLayerGetter, Layer
from tallow.vision.models.resnet import resnet50, resnet101
from tallow.vision.models.segmentation._utils import _SimpleSegmentationModel, dilated, on_voc
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["FCN", "FCN_ResNet50_Weights", "FCN_ResNet101_Weights", "fcn_resnet50", "fcn_resnet101"]


class FCN(_SimpleSegmentationModel):
    """A backbone and heads that score its features."""


class FCNHead(nn.Sequential):
    """Narrows to a quarter of the channels, and scores."""

    def __init__(self, in_channels: int, channels: int) -> None:
        narrow = Conv2dNormActivation(in_channels, in_channels // 4, inplace=None)
        super().__init__(*narrow, nn.Dropout(0.1), nn.Conv2d(in_channels // 4, channels, 1))


def assemble(model: Layer, head: Layer, backbone: Backbone, num_classes: int, aux_loss: bool = False) -> nn.Module:
    """Puts a head on the backbone's last layer, and with `aux_loss` an FCNHead on a middle one."""
    body, layers = dilated(backbone)
    middle, last = layers
    auxiliary = FCNHead(layers[middle], num_classes) if aux_loss else None
    features = IntermediateLayerGetter(body, {last: "out"} | ({middle: "aux"} if aux_loss else {}))
    return model(features, head(layers[last], num_classes), auxiliary)


def _define(classifier: Any, title: str, file: str) -> Any:
    return define_on(classifier, "IMAGENET1K_V1", title, partial(assemble, FCN, FCNHead), **on_voc(file, aux_loss=True))


fcn_resnet50, FCN_ResNet50_Weights = _define(resnet50, "FCN_ResNet50", "fcn_resnet50_coco-1167a1af")
fcn_resnet101, FCN_ResNet101_Weights = _define(resnet101, "FCN_ResNet101", "fcn_resnet101_coco-7ecb50ca")
