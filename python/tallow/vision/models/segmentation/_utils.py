"""What the segmentation models share."""

from __future__ import annotations

from collections import OrderedDict
from functools import partial
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models._api import SITE, Backbone, Weights
from tallow.vision.models._meta import _VOC_CATEGORIES
from tallow.vision.models._utils import stage_starts
from tallow.vision.transforms._presets import SemanticSegmentation


def enlarged(x: Tensor, like: Tensor) -> Any:
    """Returns features at the height and width of others."""
    return F.interpolate(x, like.shape[-2:], mode="bilinear", align_corners=False)


def on_voc(file: str, **options: Any) -> dict[str, Weights]:
    """Describes weights that were trained on the part of COCO that has VOC's categories."""
    prepare, options = partial(SemanticSegmentation, resize_size=520), {"num_classes": len(_VOC_CATEGORIES), **options}
    return {"COCO_WITH_VOC_LABELS_V1": Weights(f"{SITE}{file}.pth", prepare, options, {"categories": _VOC_CATEGORIES})}


def dilated(backbone: Backbone) -> tuple[nn.Module, dict[str, int]]:
    """Returns a ResNet or a MobileNet that keeps its features large, and a middle and the last layer's channels."""
    if "resnet" in backbone.builder.__name__:
        return backbone(replace_stride_with_dilation=[False, True, True]), {"layer3": 1024, "layer4": 2048}
    features = backbone(dilated=True).features
    return features, {str(place): features[place].out_channels for place in stage_starts(features)[-4::3]}


class _SimpleSegmentationModel(nn.Module):
    """Scores the backbone's "out", and with `aux_classifier` its "aux" too, and enlarges the scores to the input."""

    def __init__(self, backbone: nn.Module, classifier: nn.Module, aux_classifier: nn.Module | None = None) -> None:
        super().__init__()
        self.backbone, self.classifier, self.aux_classifier = backbone, classifier, aux_classifier

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        features, heads = self.backbone(x), {"out": self.classifier, "aux": self.aux_classifier}
        return OrderedDict(
            (name, enlarged(head(features[name]), x)) for name, head in heads.items() if head is not None
        )
