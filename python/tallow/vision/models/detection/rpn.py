"""The network that proposes regions (Ren et al. 2015)."""

from __future__ import annotations

from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision import ops
from tallow.vision.models._utils import SMALL, initialize
from tallow.vision.models.detection import _utils
from tallow.vision.models.detection._utils import Sample
from tallow.vision.models.detection.anchor_utils import AnchorGenerator
from tallow.vision.models.detection.image_list import ImageList
from tallow.vision.ops.misc import Conv2dNormActivation, rename_keys


class RPNHead(nn.Module):
    """Gives each anchor of each level a score for holding an object, and a code for its box."""

    _version = 2

    def __init__(self, in_channels: int, num_anchors: int, conv_depth: int = 1) -> None:
        super().__init__()
        self.conv = nn.Sequential(
            *(Conv2dNormActivation(in_channels, in_channels, norm_layer=None) for _ in range(conv_depth))
        )
        self.cls_logits, self.bbox_pred = (nn.Conv2d(in_channels, num_anchors * columns, 1) for columns in (1, 4))
        initialize(self, SMALL)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        rename_keys(state_dict, prefix, r"conv\.(weight|bias)", r"conv.0.0.\1")
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, x: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        hidden = [self.conv(features) for features in x]
        return [self.cls_logits(part) for part in hidden], [self.bbox_pred(part) for part in hidden]


def concat_box_prediction_layers(box_cls: list[Tensor], box_regression: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Joins the levels into a row for each anchor of each image."""
    classes = 4 * box_cls[0].shape[1] // box_regression[0].shape[1]
    return _utils.by_anchor(box_cls, classes).flatten(0, 1), _utils.by_anchor(box_regression, 4).flatten(0, 1)


class RegionProposalNetwork(nn.Module):
    """Returns each image's most promising boxes, and in training two losses.

    The numbers kept of each level before suppression, and in all after it, are dicts by "training" and "testing".
    """

    def __init__(
        self,
        anchor_generator: AnchorGenerator,
        head: nn.Module,
        fg_iou_thresh: float,
        bg_iou_thresh: float,
        batch_size_per_image: int,
        positive_fraction: float,
        pre_nms_top_n: dict[str, int],
        post_nms_top_n: dict[str, int],
        nms_thresh: float,
        score_thresh: float = 0.0,
    ) -> None:
        super().__init__()
        self.anchor_generator, self.head = anchor_generator, head
        self.box_coder, self.box_similarity = _utils.BoxCoder((1.0, 1.0, 1.0, 1.0)), ops.box_iou
        self.proposal_matcher = _utils.Matcher(fg_iou_thresh, bg_iou_thresh, allow_low_quality_matches=True)
        self.fg_bg_sampler = _utils.BalancedPositiveNegativeSampler(batch_size_per_image, positive_fraction)
        self._pre_nms_top_n, self._post_nms_top_n = pre_nms_top_n, post_nms_top_n
        self.nms_thresh, self.score_thresh, self.min_size = nms_thresh, score_thresh, 1e-3

    def assign_targets_to_anchors(
        self, anchors: list[Tensor], targets: list[Sample]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Returns each image's labels (1 for an object, 0 for background, -1 to be ignored) and matched true boxes."""
        labels, boxes = [], []
        for own, target in zip(anchors, targets):
            matches = self.proposal_matcher(self.box_similarity(target["boxes"], own))
            labels.append((matches >= 0).float().masked_fill(matches == self.proposal_matcher.BETWEEN_THRESHOLDS, -1))
            boxes.append(_utils.rows_of(target["boxes"], matches))
        return labels, boxes

    def filter_proposals(
        self,
        proposals: Tensor,
        objectness: Tensor,
        image_shapes: list[tuple[int, int]],
        num_anchors_per_level: list[int],
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Returns each image's best boxes, suppressed within each level, and their probabilities."""
        mode, chosen, levels, start = "training" if self.training else "testing", [], [], 0
        logits = objectness.detach().reshape(len(proposals), -1)
        for level, part in enumerate(logits.split(num_anchors_per_level, 1)):
            chosen.append(start + part.topk(min(self._pre_nms_top_n[mode], part.shape[1])).indices)
            levels.append(_core.full_like(chosen[-1][0], level))
            start += part.shape[1]
        found, groups = [], _core.cat(levels)
        for boxes, scores, places, size in zip(proposals, logits, _core.cat(chosen, 1), image_shapes):
            boxes, scores = ops.clip_boxes_to_image(boxes[places], size), scores[places].sigmoid()
            kept = ((boxes[:, 2:] - boxes[:, :2] >= self.min_size).all(1) & (scores >= self.score_thresh)).nonzero()[
                :, 0
            ]
            found.append(
                _utils.suppressed(boxes[kept], scores[kept], groups[kept], self.nms_thresh, self._post_nms_top_n[mode])
            )
        return [each["boxes"] for each in found], [each["scores"] for each in found]

    def compute_loss(
        self, objectness: Tensor, pred_bbox_deltas: Tensor, labels: list[Tensor], regression_targets: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Returns the losses of the scores and of the boxes, over a sample of the anchors."""
        positive, negative = (_core.cat(masks).nonzero()[:, 0] for masks in self.fg_bg_sampler(labels))
        sampled, codes = _core.cat([positive, negative]), _core.cat(regression_targets)[positive]
        boxes = F.smooth_l1_loss(pred_bbox_deltas[positive], codes, beta=1 / 9, reduction="sum") / len(sampled)
        return F.binary_cross_entropy_with_logits(objectness.flatten()[sampled], _core.cat(labels)[sampled]), boxes

    def forward(
        self, images: ImageList, features: dict[str, Tensor], targets: list[Sample] | None = None
    ) -> tuple[list[Tensor], Sample]:
        maps = list(features.values())
        logits, codes = self.head(maps)
        anchors, counts = self.anchor_generator(images, maps), [part.shape[1:].numel() for part in logits]
        logits, codes = concat_box_prediction_layers(logits, codes)
        proposals = self.box_coder.decode(codes.detach(), anchors).view(len(anchors), -1, 4)
        boxes, _ = self.filter_proposals(proposals, logits, images.image_sizes, counts)
        if not self.training:
            return boxes, {}
        if targets is None:
            raise ValueError("in training, proposing regions needs targets")
        labels, truth = self.assign_targets_to_anchors(anchors, targets)
        losses = self.compute_loss(logits, codes, labels, self.box_coder.encode(truth, anchors))
        return boxes, dict(zip(("loss_objectness", "loss_rpn_box_reg"), losses))
