"""SSD with separable convolutions, on a MobileNet (Sandler et al. 2018)."""

from __future__ import annotations

from collections import OrderedDict
from functools import partial
from itertools import pairwise
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import Layer, initialize, stage_starts
from tallow.vision.models.detection import _utils, backbone_utils
from tallow.vision.models.detection._utils import on_coco
from tallow.vision.models.detection.anchor_utils import DefaultBoxGenerator
from tallow.vision.models.detection.ssd import SSD, Heads, SSDScoringHead
from tallow.vision.models.mobilenetv3 import mobilenet_v3_large
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["SSDLite320_MobileNet_V3_Large_Weights", "ssdlite320_mobilenet_v3_large"]

_START = partial(nn.init.normal_, std=0.03)
_conv = partial(Conv2dNormActivation, activation_layer=nn.ReLU6)


def _scorers(in_channels: list[int], num_anchors: list[int], columns: int, norm: Layer) -> nn.ModuleList:
    blocks = nn.ModuleList(
        nn.Sequential(_conv(width, width, groups=width, norm_layer=norm), nn.Conv2d(width, count * columns, 1))
        for width, count in zip(in_channels, num_anchors)
    )
    initialize(blocks, _START)
    return blocks


class SSDLiteClassificationHead(SSDScoringHead):
    """Gives each anchor a logit for each class."""

    def __init__(self, in_channels: list[int], num_anchors: list[int], num_classes: int, norm_layer: Layer) -> None:
        super().__init__(_scorers(in_channels, num_anchors, num_classes, norm_layer), num_classes)


class SSDLiteRegressionHead(SSDScoringHead):
    """Gives each anchor a code for its box."""

    def __init__(self, in_channels: list[int], num_anchors: list[int], norm_layer: Layer) -> None:
        super().__init__(_scorers(in_channels, num_anchors, 4, norm_layer), 4)


class SSDLiteHead(Heads):
    """The two heads together."""

    def __init__(self, in_channels: list[int], num_anchors: list[int], num_classes: int, norm_layer: Layer) -> None:
        super().__init__()
        self.classification_head = SSDLiteClassificationHead(in_channels, num_anchors, num_classes, norm_layer)
        self.regression_head = SSDLiteRegressionHead(in_channels, num_anchors, norm_layer)


class SSDLiteFeatureExtractorMobileNet(nn.Module):
    """Gives a MobileNet's features inside the block at `c4_pos` and at its end, and four coarser levels."""

    def __init__(
        self, backbone: Any, c4_pos: int, norm_layer: Layer, width_mult: float = 1.0, min_depth: int = 16
    ) -> None:
        super().__init__()
        if backbone[c4_pos].use_res_connect:
            raise ValueError(f"the block at c4_pos={c4_pos} adds its input, and so cannot be split")
        split, conv = backbone[c4_pos].block, partial(_conv, norm_layer=norm_layer)
        self.features = nn.Sequential(
            nn.Sequential(*backbone[:c4_pos], split[0]), nn.Sequential(split[1:], *backbone[c4_pos + 1 :])
        )
        widths = [backbone[-1].out_channels, *(max(min_depth, int(n * width_mult)) for n in (512, 256, 256, 128))]
        self.extra = nn.ModuleList(
            nn.Sequential(conv(n, m // 2, 1), conv(m // 2, m // 2, 3, 2, groups=m // 2), conv(m // 2, m, 1))
            for n, m in pairwise(widths)
        )
        initialize(self.extra, _START)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        levels = OrderedDict[str, Tensor]()
        for number, block in enumerate([*self.features, *self.extra]):
            x = levels[str(number)] = block(x)
        return levels


def _make(
    backbone: Backbone,
    num_classes: int,
    trainable_backbone_layers: int | None = None,
    norm_layer: Layer | None = None,
    **options: Any,
) -> SSD:
    trainable = backbone_utils._validate_trainable_layers(backbone.is_trained, trainable_backbone_layers, 6, 6)
    norm, size = norm_layer or partial(nn.BatchNorm2d, eps=1e-3, momentum=0.03), (320, 320)
    body = backbone(norm_layer=norm, reduced_tail=backbone.weights is None)  # ImageNet's weights have the whole tail
    if backbone.weights is None:
        initialize(body, _START, None)
    starts = stage_starts(body.features)
    backbone_utils.freeze(body.features, starts, trainable)
    levels, anchors = (
        SSDLiteFeatureExtractorMobileNet(body.features, starts[-2], norm),
        DefaultBoxGenerator([[2, 3]] * 6, 0.2, 0.95),
    )
    head = SSDLiteHead(
        _utils.retrieve_out_channels(levels, size), anchors.num_anchors_per_location(), num_classes, norm
    )
    usual: dict[str, Any] = {
        "score_thresh": 0.001,
        "nms_thresh": 0.55,
        "detections_per_img": 300,
        "topk_candidates": 300,
    }
    usual |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    return SSD(levels, anchors, size, num_classes, head=head, **usual | options)


ssdlite320_mobilenet_v3_large, SSDLite320_MobileNet_V3_Large_Weights = define_on(
    mobilenet_v3_large,
    "IMAGENET1K_V1",
    "SSDLite320_MobileNet_V3_Large",
    _make,
    COCO_V1=on_coco("ssdlite320_mobilenet_v3_large_coco-a79551df"),
)
