"""One stage, in which each place predicts its distances from an object's edges (Tian et al. 2019)."""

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
from tallow.vision.models.detection.retinanet import class_logits, wanted_scores
from tallow.vision.models.detection.transform import GeneralizedRCNNTransform
from tallow.vision.models.resnet import resnet50
from tallow.vision.ops.feature_pyramid_network import LastLevelP6P7
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["FCOS", "FCOS_ResNet50_FPN_Weights", "fcos_resnet50_fpn"]


def _tower(width: int, depth: int, norm_layer: Layer | None) -> nn.Sequential:
    conv = partial(Conv2dNormActivation, norm_layer=norm_layer or partial(nn.GroupNorm, 32), inplace=None, bias=True)
    return nn.Sequential(*(layer for _ in range(depth) for layer in conv(width, width)))


class FCOSClassificationHead(nn.Module):
    """Gives each place a logit for each class."""

    def __init__(
        self,
        in_channels: int,
        num_anchors: int,
        num_classes: int,
        num_convs: int = 4,
        prior_probability: float = 0.01,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        self.num_classes, self.num_anchors = num_classes, num_anchors
        self.conv = _tower(in_channels, num_convs, norm_layer)
        initialize(self, SMALL)
        self.cls_logits = class_logits(in_channels, num_anchors * num_classes, prior_probability)

    def forward(self, x: list[Tensor]) -> Tensor:
        return _utils.by_anchor((self.cls_logits(self.conv(features)) for features in x), self.num_classes)


class FCOSRegressionHead(nn.Module):
    """Gives each place its four distances, and a logit for how near to the object's centre it is."""

    def __init__(self, in_channels: int, num_anchors: int, num_convs: int = 4, norm_layer: Layer | None = None) -> None:
        super().__init__()
        self.conv = _tower(in_channels, num_convs, norm_layer)
        self.bbox_reg, self.bbox_ctrness = (nn.Conv2d(in_channels, num_anchors * n, 3, padding=1) for n in (4, 1))
        for part in (self.bbox_reg, self.bbox_ctrness, self.conv):
            initialize(part, SMALL)

    def forward(self, x: list[Tensor]) -> tuple[Tensor, Tensor]:
        hidden = [self.conv(features) for features in x]
        return _utils.by_anchor(map(self.bbox_reg, hidden), 4).relu(), _utils.by_anchor(
            map(self.bbox_ctrness, hidden), 1
        )


class FCOSHead(nn.Module):
    """The two heads together."""

    def __init__(self, in_channels: int, num_anchors: int, num_classes: int, num_convs: int = 4) -> None:
        super().__init__()
        self.box_coder = _utils.BoxLinearCoder()
        self.classification_head = FCOSClassificationHead(in_channels, num_anchors, num_classes, num_convs)
        self.regression_head = FCOSRegressionHead(in_channels, num_anchors, num_convs)

    def compute_loss(
        self, targets: list[Sample], head_outputs: Sample, anchors: list[Tensor], matched_idxs: list[Tensor]
    ) -> Sample:
        """Returns the three losses, for each place of the batch that lies on an object."""
        logits, labels = head_outputs["cls_logits"], [target["labels"] for target in targets]
        wanted = _core.stack(list(map(wanted_scores, logits, labels, matched_idxs)))
        objects = (_core.stack(matched_idxs) >= 0).nonzero().unbind(1)
        truth = _core.stack([_utils.rows_of(target["boxes"], own) for target, own in zip(targets, matched_idxs)])[
            objects
        ]
        places = _core.stack(anchors)[objects]
        boxes = self.box_coder.decode(head_outputs["bbox_regression"][objects], places)
        before, after = self.box_coder.encode(places, truth).split(2, 1)
        centred = (before.minimum(after) / before.maximum(after)).prod(1, keepdim=True).sqrt()
        losses = {
            "classification": ops.sigmoid_focal_loss(logits, wanted),
            "bbox_regression": ops.generalized_box_iou_loss(boxes, truth),
            "bbox_ctrness": F.binary_cross_entropy_with_logits(
                head_outputs["bbox_ctrness"][objects], centred, reduction="none"
            ),
        }
        return {name: loss.sum() / max(len(truth), 1) for name, loss in losses.items()}

    def forward(self, x: list[Tensor]) -> Sample:
        logits, (codes, centred) = self.classification_head(x), self.regression_head(x)
        return {"cls_logits": logits, "bbox_regression": codes, "bbox_ctrness": centred}


class FCOS(OneStage):
    """Builds the usual parts, where none are given, around a backbone with `out_channels`.

    Each place has one anchor, as large as its stride. Further keywords go to GeneralizedRCNNTransform.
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
        center_sampling_radius: float = 1.5,
        score_thresh: float = 0.2,
        nms_thresh: float = 0.6,
        detections_per_img: int = 100,
        topk_candidates: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.backbone, self.anchor_generator = (
            backbone,
            anchor_generator or AnchorGenerator((8, 16, 32, 64, 128), (1.0,)),
        )
        if (count := self.anchor_generator.num_anchors_per_location()[0]) != 1:
            raise ValueError(f"FCOS takes one anchor at each place, not {count}")
        self.head, self.box_coder = (
            head or FCOSHead(_utils.channels_of(backbone), 1, num_classes),
            _utils.BoxLinearCoder(),
        )
        self.transform = GeneralizedRCNNTransform(min_size, max_size, image_mean, image_std, **kwargs)
        self.center_sampling_radius = center_sampling_radius
        self._limit(score_thresh, nms_thresh, detections_per_img, topk_candidates)

    def _matches(self, truth: Tensor, anchors: Tensor, counts: list[int]) -> Any:
        """A place takes the smallest box that holds it near its centre, and whose reach suits its level."""
        if len(truth) == 0:
            return anchors.new_full((len(anchors),), -1, dtype=_core.int64)
        centres, sides = (anchors[:, None, :2] + anchors[:, None, 2:]) / 2, anchors[:, 2:3] - anchors[:, :1]
        near = (centres - (truth[:, :2] + truth[:, 2:]) / 2).abs().amax(2) < self.center_sampling_radius * sides
        distances = _core.cat([centres - truth[:, :2], truth[:, 2:] - centres], 2)
        least, most, reach = 4 * sides, 8 * sides, distances.amax(2)
        least[: counts[0]], most[-counts[-1] :] = 0, math.inf
        fits = near & (distances.amin(2) > 0) & (least < reach) & (reach < most)
        merit, matches = (fits * (1e8 - ops.box_area(truth).float())).max(1)
        return matches.masked_fill(merit <= 0, -1)

    def _scores(self, outputs: Sample) -> Tensor:
        return (outputs["cls_logits"].sigmoid() * outputs["bbox_ctrness"].sigmoid()).sqrt()

    def _decoded(self, codes: Tensor, anchors: Tensor) -> Any:
        return self.box_coder.decode(codes, anchors)


def _make(backbone: Backbone, **options: Any) -> FCOS:
    pyramid = backbone_utils.resnet_pyramid(backbone, options, extra=partial(LastLevelP6P7, 256, 256))
    return FCOS(pyramid, **options)


fcos_resnet50_fpn, FCOS_ResNet50_FPN_Weights = define_on(
    resnet50, "IMAGENET1K_V1", "FCOS_ResNet50_FPN", _make, COCO_V1=on_coco("fcos_resnet50_fpn_coco-99b0c9b7")
)
