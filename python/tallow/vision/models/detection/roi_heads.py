"""The heads that classify each proposed region, refine its box, and perhaps find its mask and key points."""

from __future__ import annotations

from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision import ops
from tallow.vision.models.detection import _utils
from tallow.vision.models.detection._dense import (
    heatmaps_to_keypoints,
    keypointrcnn_loss,
    maskrcnn_inference,
    maskrcnn_loss,
    of_class,
)
from tallow.vision.models.detection._dense import keypoints_to_heatmap as keypoints_to_heatmap
from tallow.vision.models.detection._dense import paste_masks_in_image as paste_masks_in_image
from tallow.vision.models.detection._utils import Sample

_Sizes = list[tuple[int, int]]


def fastrcnn_loss(
    class_logits: Tensor, box_regression: Tensor, labels: list[Tensor], regression_targets: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """Returns the losses of the classes, and of the objects' boxes."""
    classes = _core.cat(labels)
    objects = (classes > 0).nonzero()[:, 0]
    codes = of_class(box_regression.unflatten(1, (-1, 4))[objects], classes[objects])
    boxes = F.smooth_l1_loss(codes, _core.cat(regression_targets)[objects], beta=1 / 9, reduction="sum")
    return F.cross_entropy(class_logits, classes), boxes / len(classes)


class RoIHeads(nn.Module):
    """Each kind of result has a pooler, a head and a predictor, which run in turn."""

    def __init__(
        self,
        box_roi_pool: nn.Module,
        box_head: nn.Module,
        box_predictor: nn.Module,
        fg_iou_thresh: float,
        bg_iou_thresh: float,
        batch_size_per_image: int,
        positive_fraction: float,
        bbox_reg_weights: Any,
        score_thresh: float,
        nms_thresh: float,
        detections_per_img: int,
        mask_roi_pool: nn.Module | None = None,
        mask_head: nn.Module | None = None,
        mask_predictor: nn.Module | None = None,
        keypoint_roi_pool: nn.Module | None = None,
        keypoint_head: nn.Module | None = None,
        keypoint_predictor: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.box_similarity, self.proposal_matcher = ops.box_iou, _utils.Matcher(fg_iou_thresh, bg_iou_thresh)
        self.fg_bg_sampler = _utils.BalancedPositiveNegativeSampler(batch_size_per_image, positive_fraction)
        self.box_coder = _utils.BoxCoder(bbox_reg_weights or (10.0, 10.0, 5.0, 5.0))
        self.score_thresh, self.nms_thresh, self.detections_per_img = score_thresh, nms_thresh, detections_per_img
        self.box_roi_pool, self.box_head, self.box_predictor = box_roi_pool, box_head, box_predictor
        self.mask_roi_pool, self.mask_head, self.mask_predictor = mask_roi_pool, mask_head, mask_predictor
        self.keypoint_roi_pool, self.keypoint_head = keypoint_roi_pool, keypoint_head
        self.keypoint_predictor = keypoint_predictor

    def _parts(self, kind: str) -> list[Any]:
        return [getattr(self, f"{kind}_{part}") for part in ("roi_pool", "head", "predictor")]

    def _predict(self, kind: str, features: dict[str, Tensor], boxes: list[Tensor], sizes: _Sizes) -> Any:
        pool, head, predictor = self._parts(kind)
        return predictor(head(pool(features, boxes, sizes)))

    def has_mask(self) -> bool:
        """Whether masks are predicted."""
        return None not in self._parts("mask")

    def has_keypoint(self) -> bool:
        """Whether key points are predicted."""
        return None not in self._parts("keypoint")

    def check_targets(self, targets: list[Sample] | None) -> None:
        """Refuses targets that lack what these heads learn from."""
        needed = {"boxes", "labels"} | {
            key for key, has in [("masks", self.has_mask()), ("keypoints", self.has_keypoint())] if has
        }
        for target in targets or [{}]:
            if missing := needed - set(target):
                raise ValueError(f"in training each target needs {sorted(needed)}, but one lacks {sorted(missing)}")
            if target["labels"].dtype != _core.int64:
                raise TypeError(f"a target's labels must be torch.int64, not {target['labels'].dtype}")

    def select_training_samples(self, proposals: list[Tensor], targets: list[Sample]) -> tuple[list[Tensor], ...]:
        """Samples from the proposals and the true boxes. Returns the boxes, their matches, labels and codes."""
        self.check_targets(targets)
        images = []
        for boxes, target in zip(proposals, targets):
            truth = target["boxes"].to(boxes.dtype)
            boxes = _core.cat([boxes, truth])
            matches = self.proposal_matcher(self.box_similarity(truth, boxes))
            labels = _utils.rows_of(target["labels"], matches).masked_fill(matches < 0, 0)
            labels = labels.masked_fill(matches == self.proposal_matcher.BETWEEN_THRESHOLDS, -1)
            (positive,), (negative,) = self.fg_bg_sampler([labels])
            sampled = (positive | negative).nonzero()[:, 0]
            boxes, matches = boxes[sampled], matches[sampled].clamp(min=0)
            images.append(
                (boxes, matches, labels[sampled], self.box_coder.encode_single(_utils.rows_of(truth, matches), boxes))
            )
        return tuple(map(list, zip(*images)))

    def postprocess_detections(
        self, class_logits: Tensor, box_regression: Tensor, proposals: list[Tensor], image_shapes: _Sizes
    ) -> tuple[list[Tensor], ...]:
        """Returns each image's boxes, scores and labels; a region may be found as several classes."""
        counts, found = [len(own) for own in proposals], []
        decoded = self.box_coder.decode(box_regression, proposals).split(counts)
        for boxes, scores, size in zip(decoded, class_logits.softmax(-1).split(counts), image_shapes):
            boxes, scores = ops.clip_boxes_to_image(boxes[:, 1:], size), scores[:, 1:]  # class 0 is the background
            kept = (
                ((scores > self.score_thresh) & (boxes[..., 2:] - boxes[..., :2] >= 1e-2).all(-1)).nonzero().unbind(1)
            )
            found.append(
                _utils.suppressed(boxes[kept], scores[kept], kept[1] + 1, self.nms_thresh, self.detections_per_img)
            )
        return tuple([each[key] for each in found] for key in ("boxes", "scores", "labels"))

    def _losses(self, features: dict[str, Tensor], proposals: list[Tensor], sizes: _Sizes, targets: Any) -> Sample:
        proposals, matches, labels, codes = self.select_training_samples(proposals, targets)
        logits, predicted = self._predict("box", features, proposals, sizes)
        losses = dict(zip(("loss_classifier", "loss_box_reg"), fastrcnn_loss(logits, predicted, labels, codes)))
        if self.has_mask() or self.has_keypoint():
            proposals, matches = ([rows[own > 0] for rows, own in zip(part, labels)] for part in (proposals, matches))
        if self.has_mask():
            masks, classes = ([target[key] for target in targets] for key in ("masks", "labels"))
            logits = self._predict("mask", features, proposals, sizes)
            losses["loss_mask"] = maskrcnn_loss(logits, proposals, masks, classes, matches)
        if self.has_keypoint():
            logits, points = (
                self._predict("keypoint", features, proposals, sizes),
                [each["keypoints"] for each in targets],
            )
            losses["loss_keypoint"] = keypointrcnn_loss(logits, proposals, points, matches)
        return losses

    def forward(
        self,
        features: dict[str, Tensor],
        proposals: list[Tensor],
        image_shapes: _Sizes,
        targets: list[Sample] | None = None,
    ) -> tuple[list[Sample], Sample]:
        if self.training:
            return [], self._losses(features, proposals, image_shapes, targets)
        logits, codes = self._predict("box", features, proposals, image_shapes)
        boxes, scores, labels = self.postprocess_detections(logits, codes, proposals, image_shapes)
        found = {"boxes": boxes, "labels": labels, "scores": scores}
        if self.has_mask():
            found["masks"] = maskrcnn_inference(self._predict("mask", features, boxes, image_shapes), labels)
        if self.has_keypoint():
            maps = self._predict("keypoint", features, boxes, image_shapes).split([len(own) for own in boxes])
            found["keypoints"], found["keypoints_scores"] = map(list, zip(*map(heatmaps_to_keypoints, maps, boxes)))
        return [dict(zip(found, image)) for image in zip(*found.values())], {}
