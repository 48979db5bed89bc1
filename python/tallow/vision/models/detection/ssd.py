"""One stage on images of a fixed size, trained on its worst mistakes (Liu et al. 2016)."""

from __future__ import annotations

import math
from collections import OrderedDict
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import initialize
from tallow.vision.models.detection import _utils, backbone_utils
from tallow.vision.models.detection._detector import OneStage
from tallow.vision.models.detection._utils import Sample, on_coco
from tallow.vision.models.detection.anchor_utils import DefaultBoxGenerator
from tallow.vision.models.detection.transform import GeneralizedRCNNTransform
from tallow.vision.models.vgg import vgg16

__all__ = ["SSD", "SSD300_VGG16_Weights", "ssd300_vgg16"]


class SSDScoringHead(nn.Module):
    """Gives each anchor some numbers, by one module for each level."""

    def __init__(self, module_list: nn.ModuleList, num_columns: int) -> None:
        super().__init__()
        self.module_list, self.num_columns = module_list, num_columns

    def forward(self, x: list[Tensor]) -> Tensor:
        return _utils.by_anchor((module(features) for module, features in zip(self.module_list, x)), self.num_columns)


def _scorers(in_channels: list[int], num_anchors: list[int], columns: int) -> nn.ModuleList:
    convs = nn.ModuleList(
        nn.Conv2d(width, count * columns, 3, padding=1) for width, count in zip(in_channels, num_anchors)
    )
    initialize(convs, nn.init.xavier_uniform_)
    return convs


class SSDClassificationHead(SSDScoringHead):
    """Gives each anchor a logit for each class."""

    def __init__(self, in_channels: list[int], num_anchors: list[int], num_classes: int) -> None:
        super().__init__(_scorers(in_channels, num_anchors, num_classes), num_classes)


class SSDRegressionHead(SSDScoringHead):
    """Gives each anchor a code for its box."""

    def __init__(self, in_channels: list[int], num_anchors: list[int]) -> None:
        super().__init__(_scorers(in_channels, num_anchors, 4), 4)


class Heads(nn.Module):
    """Runs `regression_head` and `classification_head`."""

    def forward(self, x: list[Tensor]) -> Sample:
        return {"bbox_regression": self.regression_head(x), "cls_logits": self.classification_head(x)}


class SSDHead(Heads):
    """The two heads together."""

    def __init__(self, in_channels: list[int], num_anchors: list[int], num_classes: int) -> None:
        super().__init__()
        self.classification_head = SSDClassificationHead(in_channels, num_anchors, num_classes)
        self.regression_head = SSDRegressionHead(in_channels, num_anchors)


class SSD(OneStage):
    """Resizes images to `size`, which is (width, height). `num_classes` counts the background, which is class 0."""

    def __init__(
        self,
        backbone: nn.Module,
        anchor_generator: DefaultBoxGenerator,
        size: tuple[int, int],
        num_classes: int,
        image_mean: Any = None,
        image_std: Any = None,
        head: nn.Module | None = None,
        score_thresh: float = 0.01,
        nms_thresh: float = 0.45,
        detections_per_img: int = 200,
        iou_thresh: float = 0.5,
        topk_candidates: int = 400,
        positive_fraction: float = 0.25,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.backbone, self.anchor_generator = backbone, anchor_generator
        if head is None:
            widths = getattr(backbone, "out_channels", None) or _utils.retrieve_out_channels(backbone, size)
            counts = anchor_generator.num_anchors_per_location()
            if len(widths) != len(counts):
                raise ValueError(f"the backbone has {len(widths)} levels, but there are anchors for {len(counts)}")
            head = SSDHead(widths, counts, num_classes)
        self.head, self.box_coder = head, _utils.BoxCoder((10.0, 10.0, 5.0, 5.0))
        self.proposal_matcher, self.neg_to_pos_ratio = _utils.SSDMatcher(iou_thresh), 1 / positive_fraction - 1
        self.transform = GeneralizedRCNNTransform(min(size), max(size), image_mean, image_std, 1, size, **kwargs)
        self._limit(score_thresh, nms_thresh, detections_per_img, topk_candidates)

    def _losses(self, targets: list[Sample], outputs: Sample, anchors: list[Tensor], matches: list[Tensor]) -> Any:
        truth, labels = (
            _core.stack([_utils.rows_of(target[key], own) for target, own in zip(targets, matches)])
            for key in ("boxes", "labels")
        )
        matched = _core.stack(matches) >= 0
        objects, labels = matched.nonzero().unbind(1), labels * matched
        codes = self.box_coder.encode_single(truth[objects], _core.stack(anchors)[objects])
        boxes = F.smooth_l1_loss(outputs["bbox_regression"][objects], codes, reduction="sum")
        each = F.cross_entropy(outputs["cls_logits"].flatten(0, 1), labels.flatten(), reduction="none").view_as(labels)
        ranks = each.detach().masked_fill(labels > 0, -math.inf).argsort(1, descending=True).argsort(1)
        hardest = ranks < self.neg_to_pos_ratio * (labels > 0).sum(1, keepdim=True)
        classes, count = (each * (labels > 0)).sum() + (each * hardest).sum(), max(len(codes), 1)
        return {"bbox_regression": boxes / count, "classification": classes / count}

    def _scores(self, outputs: Sample) -> Tensor:
        return outputs["cls_logits"].softmax(-1)

    def _candidates(self, scores: Tensor, counts: list[int]) -> Tensor:
        """The best few of each class but the background."""
        top, rows = scores.T[1:].topk(min(self.topk_candidates, len(scores)))
        classes = _core.arange(1, scores.shape[1], device=scores.device)[:, None]
        return (rows * scores.shape[1] + classes)[top > self.score_thresh]


def _further(*convs: nn.Module) -> nn.Sequential:
    return nn.Sequential(*(layer for conv in convs for layer in (conv, nn.ReLU(inplace=True))))


class SSDFeatureExtractorVGG(nn.Module):
    """VGG up to its fourth pooling, normalised, and ever coarser levels; `highres` adds one for images of 512."""

    def __init__(self, backbone: nn.Sequential, highres: bool) -> None:
        super().__init__()
        *_, third, fourth, _ = (place for place, layer in enumerate(backbone) if isinstance(layer, nn.MaxPool2d))
        backbone[third].ceil_mode = True
        self.scale_weight, self.features = (
            nn.Parameter(_core.full((512,), 20.0)),
            nn.Sequential(*list(backbone)[:fourth]),
        )
        # The channels in and out of each further level, and its convolution's kernel, stride and padding.
        shapes: Any = [
            (1024, 512, 3, 2, 1),
            (512, 256, 3, 2, 1),
            (256, 256, 3),
            (256, 256, 3),
            *[(256, 256, 4)] * highres,
        ]
        self.extra = nn.ModuleList(
            _further(nn.Conv2d(n, m // 2, 1), nn.Conv2d(m // 2, m, *rest)) for n, m, *rest in shapes
        )
        initialize(self.extra, nn.init.xavier_uniform_)
        wide = nn.Sequential(
            nn.MaxPool2d(3, 1, 1), *_further(nn.Conv2d(512, 1024, 3, 1, 6, 6), nn.Conv2d(1024, 1024, 1))
        )
        initialize(wide, nn.init.xavier_uniform_)
        self.extra.insert(0, nn.Sequential(*list(backbone)[fourth:-1], wide))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        x = self.features(x)
        levels = OrderedDict({"0": self.scale_weight.view(-1, 1, 1) * F.normalize(x)})
        for number, block in enumerate(self.extra, 1):
            x = levels[str(number)] = block(x)
        return levels


def _make(backbone: Backbone, trainable_backbone_layers: int | None = None, **options: Any) -> SSD:
    trainable = backbone_utils._validate_trainable_layers(backbone.is_trained, trainable_backbone_layers, 5, 4)
    features = backbone().features
    pools = [place for place, layer in enumerate(features) if isinstance(layer, nn.MaxPool2d)]
    backbone_utils.freeze(features, [0, *pools[:-1]], trainable)
    ratios, scales = [[2], [2, 3], [2, 3], [2, 3], [2], [2]], [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05]
    anchors = DefaultBoxGenerator(ratios, scales=scales, steps=[8, 16, 32, 64, 100, 300])
    usual: dict[str, Any] = {"image_mean": [0.48235, 0.45882, 0.40784], "image_std": [1 / 255] * 3}
    return SSD(SSDFeatureExtractorVGG(features, False), anchors, (300, 300), **usual | options)


ssd300_vgg16, SSD300_VGG16_Weights = define_on(
    vgg16, "IMAGENET1K_FEATURES", "SSD300_VGG16", _make, COCO_V1=on_coco("ssd300_vgg16_coco-b556d3b4")
)
