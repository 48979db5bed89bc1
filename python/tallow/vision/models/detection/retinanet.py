"""One stage, trained on all its anchors by the focal loss (Lin et al. 2017)."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision import ops
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import SMALL, Layer, initialize
from tallow.vision.models.detection import _utils, backbone_utils
from tallow.vision.models.detection._detector import OneStage
from tallow.vision.models.detection._utils import Sample, on_coco
from tallow.vision.models.detection.anchor_utils import AnchorGenerator
from tallow.vision.models.detection.transform import GeneralizedRCNNTransform
from tallow.vision.models.resnet import resnet50
from tallow.vision.ops.feature_pyramid_network import LastLevelP6P7
from tallow.vision.ops.misc import Conv2dNormActivation, rename_keys

__all__ = [
    "RetinaNet",
    "RetinaNet_ResNet50_FPN_V2_Weights",
    "RetinaNet_ResNet50_FPN_Weights",
    "retinanet_resnet50_fpn",
    "retinanet_resnet50_fpn_v2",
]


def class_logits(in_channels: int, count: int, prior_probability: float) -> nn.Conv2d:
    """Returns the layer that scores classes, each of which starts out as unlikely as objects are."""
    conv = nn.Conv2d(in_channels, count, 3, padding=1)
    SMALL(conv.weight)
    nn.init.constant_(conv.bias, math.log(prior_probability / (1 - prior_probability)))
    return conv


def wanted_scores(logits: Tensor, labels: Tensor, matches: Tensor) -> Tensor:
    """Returns (anchors, classes), with ones for the labels of the anchors that match an object."""
    ones = (matches >= 0).to(logits.dtype)[:, None]
    return _core.zeros_like(logits).scatter_(1, _utils.rows_of(labels, matches)[:, None], ones)


class _Tower(nn.Module):
    """Four convolutions, which all levels share."""

    _version = 2

    def __init__(self, width: int, norm_layer: Layer | None) -> None:
        super().__init__()
        self.conv = nn.Sequential(*(Conv2dNormActivation(width, width, norm_layer=norm_layer) for _ in range(4)))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        rename_keys(
            state_dict, prefix, r"conv\.(\d)\.(weight|bias)", lambda found: f"conv.{int(found[1]) // 2}.0.{found[2]}"
        )
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class RetinaNetClassificationHead(_Tower):
    """Gives each anchor a logit for each class."""

    def __init__(
        self,
        in_channels: int,
        num_anchors: int,
        num_classes: int,
        prior_probability: float = 0.01,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__(in_channels, norm_layer)
        initialize(self, SMALL)
        self.cls_logits = class_logits(in_channels, num_anchors * num_classes, prior_probability)
        self.num_classes, self.num_anchors, self.BETWEEN_THRESHOLDS = num_classes, num_anchors, -2

    def compute_loss(self, targets: list[Sample], head_outputs: Sample, matched_idxs: list[Tensor]) -> Tensor:
        """Returns the focal loss for each matched anchor, averaged over the images."""
        losses = []
        for target, logits, matches in zip(targets, head_outputs["cls_logits"], matched_idxs):
            each = ops.sigmoid_focal_loss(logits, wanted_scores(logits, target["labels"], matches)).sum(1)
            losses.append((each * (matches != self.BETWEEN_THRESHOLDS)).sum() / (matches >= 0).sum().clamp(min=1))
        return _core.stack(losses).mean()

    def forward(self, x: list[Tensor]) -> Tensor:
        return _utils.by_anchor((self.cls_logits(self.conv(features)) for features in x), self.num_classes)


class RetinaNetRegressionHead(_Tower):
    """Gives each anchor a code for its box."""

    def __init__(self, in_channels: int, num_anchors: int, norm_layer: Layer | None = None) -> None:
        super().__init__(in_channels, norm_layer)
        self.bbox_reg = nn.Conv2d(in_channels, 4 * num_anchors, 3, padding=1)
        for part in (self.bbox_reg, self.conv):
            initialize(part, SMALL)
        self.box_coder, self._loss_type = _utils.BoxCoder((1.0, 1.0, 1.0, 1.0)), "l1"

    def _loss(self, codes: Tensor, anchors: Tensor, truth: Tensor) -> Any:
        if self._loss_type in ("l1", "smooth_l1"):
            loss = getattr(F, f"{self._loss_type}_loss")
            return loss(codes, self.box_coder.encode_single(truth, anchors), reduction="sum")
        kind = {"giou": "generalized", "diou": "distance", "ciou": "complete"}[self._loss_type]
        return getattr(ops, f"{kind}_box_iou_loss")(self.box_coder.decode_single(codes, anchors), truth, "sum")

    def compute_loss(
        self, targets: list[Sample], head_outputs: Sample, anchors: list[Tensor], matched_idxs: list[Tensor]
    ) -> Tensor:
        """Returns the loss of each matched anchor's box, averaged over the images."""
        losses = []
        for target, codes, own, matches in zip(targets, head_outputs["bbox_regression"], anchors, matched_idxs):
            objects = (matches >= 0).nonzero()[:, 0]
            losses.append(
                self._loss(codes[objects], own[objects], target["boxes"][matches[objects]]) / max(len(objects), 1)
            )
        return _core.stack(losses).mean()

    def forward(self, x: list[Tensor]) -> Tensor:
        return _utils.by_anchor((self.bbox_reg(self.conv(features)) for features in x), 4)


class RetinaNetHead(nn.Module):
    """The two heads together."""

    def __init__(self, in_channels: int, num_anchors: int, num_classes: int, norm_layer: Layer | None = None) -> None:
        super().__init__()
        self.classification_head = RetinaNetClassificationHead(
            in_channels, num_anchors, num_classes, norm_layer=norm_layer
        )
        self.regression_head = RetinaNetRegressionHead(in_channels, num_anchors, norm_layer)

    def compute_loss(
        self, targets: list[Sample], head_outputs: Sample, anchors: list[Tensor], matched_idxs: list[Tensor]
    ) -> Sample:
        """Returns both losses."""
        return {
            "classification": self.classification_head.compute_loss(targets, head_outputs, matched_idxs),
            "bbox_regression": self.regression_head.compute_loss(targets, head_outputs, anchors, matched_idxs),
        }

    def forward(self, x: list[Tensor]) -> Sample:
        return {"cls_logits": self.classification_head(x), "bbox_regression": self.regression_head(x)}


class RetinaNet(OneStage):
    """Builds the usual parts, where none are given, around a backbone with `out_channels`.

    Further keywords go to GeneralizedRCNNTransform.
    """

    def __init__(
        self,
        backbone: nn.Module,
        num_classes: int,
        min_size: Any = 800,
        max_size: int = 1333,
        image_mean: Any = None,
        image_std: Any = None,
        anchor_generator: AnchorGenerator | None = None,
        head: nn.Module | None = None,
        proposal_matcher: _utils.Matcher | None = None,
        score_thresh: float = 0.05,
        nms_thresh: float = 0.5,
        detections_per_img: int = 300,
        fg_iou_thresh: float = 0.5,
        bg_iou_thresh: float = 0.4,
        topk_candidates: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        sides = tuple(tuple(int(side * 2 ** (third / 3)) for third in range(3)) for side in (32, 64, 128, 256, 512))
        self.backbone, self.anchor_generator = backbone, anchor_generator or AnchorGenerator(sides, (0.5, 1.0, 2.0))
        count = self.anchor_generator.num_anchors_per_location()[0]
        self.head = head or RetinaNetHead(_utils.channels_of(backbone), count, num_classes)
        self.proposal_matcher = proposal_matcher or _utils.Matcher(fg_iou_thresh, bg_iou_thresh, True)
        self.box_coder = _utils.BoxCoder((1.0, 1.0, 1.0, 1.0))
        self.transform = GeneralizedRCNNTransform(min_size, max_size, image_mean, image_std, **kwargs)
        self._limit(score_thresh, nms_thresh, detections_per_img, topk_candidates)


def _first(backbone: Backbone, **options: Any) -> RetinaNet:
    pyramid = backbone_utils.resnet_pyramid(backbone, options, extra=partial(LastLevelP6P7, 256, 256))
    return RetinaNet(pyramid, **options)


def _second(backbone: Backbone, num_classes: int, **options: Any) -> RetinaNet:
    pyramid = backbone_utils.resnet_pyramid(backbone, options, frozen=False, extra=partial(LastLevelP6P7, 2048, 256))
    head = RetinaNetHead(pyramid.out_channels, 9, num_classes, partial(nn.GroupNorm, 32))
    head.regression_head._loss_type = "giou"
    return RetinaNet(pyramid, num_classes, head=head, **options)


retinanet_resnet50_fpn, RetinaNet_ResNet50_FPN_Weights = define_on(
    resnet50,
    "IMAGENET1K_V1",
    "RetinaNet_ResNet50_FPN",
    _first,
    COCO_V1=on_coco("retinanet_resnet50_fpn_coco-eeacb38b", _frozen_eps=0.0),
)
retinanet_resnet50_fpn_v2, RetinaNet_ResNet50_FPN_V2_Weights = define_on(
    resnet50, None, "RetinaNet_ResNet50_FPN_V2", _second, COCO_V1=on_coco("retinanet_resnet50_fpn_v2_coco-5905b1c5")
)
