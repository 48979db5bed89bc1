"""A light head that gates coarse features and adds fine ones (Howard et al. 2019)."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import IntermediateLayerGetter
from tallow.vision.models.mobilenetv3 import mobilenet_v3_large
from tallow.vision.models.segmentation._utils import dilated, enlarged, on_voc
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["LRASPP", "LRASPP_MobileNet_V3_Large_Weights", "lraspp_mobilenet_v3_large"]


class LRASPPHead(nn.Module):
    """Scores the features "low" and "high" at the size of the first, and adds the scores."""

    def __init__(self, low_channels: int, high_channels: int, num_classes: int, inter_channels: int) -> None:
        super().__init__()
        self.cbr = nn.Sequential(*Conv2dNormActivation(high_channels, inter_channels, 1))
        gate = nn.Conv2d(high_channels, inter_channels, 1, bias=False)
        self.scale = nn.Sequential(nn.AdaptiveAvgPool2d(1), gate, nn.Sigmoid())
        self.low_classifier = nn.Conv2d(low_channels, num_classes, 1)
        self.high_classifier = nn.Conv2d(inter_channels, num_classes, 1)

    def forward(self, input: dict[str, Tensor]) -> Any:
        low, high = input["low"], input["high"]
        return self.low_classifier(low) + self.high_classifier(enlarged(self.cbr(high) * self.scale(high), low))


class LRASPP(nn.Module):
    """A backbone that returns "low" and "high", and LRASPPHead."""

    def __init__(
        self, backbone: nn.Module, low_channels: int, high_channels: int, num_classes: int, inter_channels: int = 128
    ) -> None:
        super().__init__()
        self.backbone, self.classifier = backbone, LRASPPHead(low_channels, high_channels, num_classes, inter_channels)

    def forward(self, input: Tensor) -> dict[str, Tensor]:
        return OrderedDict(out=enlarged(self.classifier(self.backbone(input)), input))


def _make(backbone: Backbone, num_classes: int, aux_loss: bool = False) -> LRASPP:
    if aux_loss:
        raise NotImplementedError("LRASPP has no auxiliary loss")
    body, layers = dilated(backbone)
    low, high = layers
    return LRASPP(IntermediateLayerGetter(body, {low: "low", high: "high"}), layers[low], layers[high], num_classes)


lraspp_mobilenet_v3_large, LRASPP_MobileNet_V3_Large_Weights = define_on(
    mobilenet_v3_large,
    "IMAGENET1K_V1",
    "LRASPP_MobileNet_V3_Large",
    _make,
    **on_voc("lraspp_mobilenet_v3_large-d234d4ea"),
)
