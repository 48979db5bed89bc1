"""Faster R-CNN with a mask for each object (He et al. 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from tallow import nn
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.models.detection import _utils
from tallow.vision.models.detection._utils import on_coco
from tallow.vision.models.detection.faster_rcnn import FasterRCNN, on_resnet, pooler, second_parts
from tallow.vision.models.resnet import resnet50
from tallow.vision.ops.misc import Conv2dNormActivation, rename_keys

__all__ = [
    "MaskRCNN",
    "MaskRCNN_ResNet50_FPN_V2_Weights",
    "MaskRCNN_ResNet50_FPN_Weights",
    "maskrcnn_resnet50_fpn",
    "maskrcnn_resnet50_fpn_v2",
]


class MaskRCNNHeads(nn.Sequential):
    """3x3 convolutions of the given widths."""

    _version = 2

    def __init__(self, in_channels: int, layers: Sequence[int], dilation: int, norm_layer: Layer | None = None) -> None:
        conv = partial(Conv2dNormActivation, dilation=dilation, norm_layer=norm_layer)
        super().__init__(*(conv(*pair) for pair in pairwise([in_channels, *layers])))
        initialize(self)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        rename_keys(state_dict, prefix, r"mask_fcn(\d+)", lambda found: f"{int(found[1]) - 1}.0")
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class MaskRCNNPredictor(nn.Sequential):
    """Doubles the size, and gives each class a mask."""

    def __init__(self, in_channels: int, dim_reduced: int, num_classes: int) -> None:
        super().__init__()
        self.conv5_mask, self.relu = nn.ConvTranspose2d(in_channels, dim_reduced, 2, 2), nn.ReLU(inplace=True)
        self.mask_fcn_logits = nn.Conv2d(dim_reduced, num_classes, 1)
        for conv in (self.conv5_mask, self.mask_fcn_logits):
            nn.init.kaiming_normal_(conv.weight, mode="fan_out")


class MaskRCNN(FasterRCNN):
    """Takes FasterRCNN's arguments. Targets add "masks" (N, H, W), and results their probabilities (N, 1, H, W)."""

    def __init__(
        self,
        backbone: nn.Module,
        num_classes: int | None = None,
        *args: Any,
        mask_roi_pool: nn.Module | None = None,
        mask_head: nn.Module | None = None,
        mask_predictor: nn.Module | None = None,
        **kwargs: Any,
    ) -> None:
        if (num_classes is None) == (mask_predictor is None):
            raise ValueError("give either num_classes or mask_predictor")
        head = mask_head or MaskRCNNHeads(_utils.channels_of(backbone), [256] * 4, 1)
        predictor = mask_predictor or MaskRCNNPredictor(256, 256, num_classes or 0)
        super().__init__(backbone, num_classes, *args, **kwargs)
        self.roi_heads.mask_roi_pool = mask_roi_pool or pooler(14)
        self.roi_heads.mask_head, self.roi_heads.mask_predictor = head, predictor


def _second(backbone: Backbone, **options: Any) -> MaskRCNN:
    parts = second_parts(backbone, options)
    return MaskRCNN(**parts, mask_head=MaskRCNNHeads(256, [256] * 4, 1, nn.BatchNorm2d), **options)


maskrcnn_resnet50_fpn, MaskRCNN_ResNet50_FPN_Weights = define_on(
    resnet50,
    "IMAGENET1K_V1",
    "MaskRCNN_ResNet50_FPN",
    partial(on_resnet, MaskRCNN),
    COCO_V1=on_coco("maskrcnn_resnet50_fpn_coco-bf2d0c1e", _frozen_eps=0.0),
)
maskrcnn_resnet50_fpn_v2, MaskRCNN_ResNet50_FPN_V2_Weights = define_on(
    resnet50, None, "MaskRCNN_ResNet50_FPN_V2", _second, COCO_V1=on_coco("maskrcnn_resnet50_fpn_v2_coco-73cbd019")
)
