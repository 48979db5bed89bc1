"""The steps that all detectors take, and those of the detectors that score anchors in one stage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision import ops
from tallow.vision.models.detection import _utils
from tallow.vision.models.detection._utils import Sample
from tallow.vision.models.detection.image_list import ImageList


class TargetError(ValueError, AssertionError):
    """Targets that cannot be trained on. torchvision asserts this, and programs catch either class."""


def _check(targets: list[Sample]) -> None:
    for place, target in enumerate(targets):
        boxes = target["boxes"]
        if not isinstance(boxes, Tensor) or boxes.shape[1:] != (4,):
            raise TargetError(
                f"target {place}: boxes must be a tensor (N, 4), not {getattr(boxes, 'shape', type(boxes))}"
            )
        if (flat := (boxes[:, 2:] <= boxes[:, :2]).any(1)).any():
            raise TargetError(f"target {place}: the box {boxes[flat][0].tolist()} has no positive width and height")


class Detector(nn.Module):
    """Takes a list of images (C, H, W), and in training as many targets with "boxes" (x1, y1, x2, y2) and "labels".

    In training it returns a dict of losses, and otherwise each image's "boxes", "labels" and "scores", best first.
    """

    def __init__(self) -> None:
        super().__init__()
        self._has_warned = False  # torchvision's class needs it, to run what is saved

    def _detect(self, images: ImageList, levels: dict[str, Tensor], targets: Any) -> tuple[list[Sample], Sample]:
        """Returns detections and losses."""
        raise NotImplementedError

    def eager_outputs(self, losses: Sample, detections: list[Sample]) -> Any:
        """Picks what `forward` returns."""
        return losses if self.training else detections

    def forward(self, images: Sequence[Tensor], targets: list[Sample] | None = None) -> Any:
        if self.training and targets is None:
            raise TargetError("in training a detector needs targets; call eval() to get detections")
        _check(targets or [])
        batch, targets = self.transform(images, targets)
        detections, losses = self._detect(batch, _utils.as_levels(self.backbone(batch.tensors)), targets)
        detections = self.transform.postprocess(detections, batch.image_sizes, [image.shape[-2:] for image in images])
        return self.eager_outputs(losses, detections)


class OneStage(Detector):
    """A detector whose head gives every anchor scores and a box, in a dict of (N, anchors, ...)."""

    def _limit(self, score_thresh: float, nms_thresh: float, detections_per_img: int, topk_candidates: int) -> None:
        self.score_thresh, self.nms_thresh = score_thresh, nms_thresh
        self.detections_per_img, self.topk_candidates = detections_per_img, topk_candidates

    def _matches(self, truth: Tensor, anchors: Tensor, counts: list[int]) -> Any:
        """Returns each anchor's true box, or a negative code. `counts` tells how many anchors each level has."""
        return self.proposal_matcher(ops.box_iou(truth, anchors))

    def _losses(self, targets: list[Sample], outputs: Sample, anchors: list[Tensor], matches: list[Tensor]) -> Any:
        return self.head.compute_loss(targets, outputs, anchors, matches)

    def _scores(self, outputs: Sample) -> Tensor:
        return outputs["cls_logits"].sigmoid()

    def _decoded(self, codes: Tensor, anchors: Tensor) -> Any:
        return self.box_coder.decode_single(codes, anchors)

    def _candidates(self, scores: Tensor, counts: list[int]) -> Tensor:
        """Returns the best few of each level, as flat places in (anchors, classes)."""
        places, start = [], 0
        for level in scores.split(counts):
            places.append(start + _utils.best(level.flatten(), self.score_thresh, self.topk_candidates))
            start += level.numel()
        return _core.cat(places)

    def _detect(self, images: ImageList, levels: dict[str, Tensor], targets: Any) -> tuple[list[Sample], Sample]:
        maps = list(levels.values())
        outputs, anchors = self.head(maps), self.anchor_generator(images, maps)
        counts = [part.shape[2:].numel() * n for part, n in zip(maps, self.anchor_generator.num_anchors_per_location())]
        if self.training:
            matches = [self._matches(target["boxes"], own, counts) for target, own in zip(targets, anchors)]
            return [], self._losses(targets, outputs, anchors, matches)
        detections = []
        for scores, codes, own, size in zip(
            self._scores(outputs), outputs["bbox_regression"], anchors, images.image_sizes
        ):
            places = self._candidates(scores, counts)
            rows, labels = places // scores.shape[1], places % scores.shape[1]
            boxes = ops.clip_boxes_to_image(self._decoded(codes[rows], own[rows]), size)
            detections.append(
                _utils.suppressed(boxes, scores[rows, labels], labels, self.nms_thresh, self.detections_per_img)
            )
        return detections, {}
