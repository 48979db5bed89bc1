"""What the detectors share: matching boxes to the truth, sampling the matches, and boxes relative to others."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tallow import _core, nn
from tallow._C import Tensor
from tallow.autograd import no_grad
from tallow.vision import ops
from tallow.vision.models._api import SITE, Weights
from tallow.vision.models._meta import _COCO_CATEGORIES
from tallow.vision.ops.misc import FrozenBatchNorm2d
from tallow.vision.transforms._presets import ObjectDetection

Sample = dict[str, Tensor]  # an image's boxes, labels and so on: the truth, or what was found


def on_coco(file: str, **options: Any) -> Weights:
    """Describes weights that were trained on COCO."""
    options = {"num_classes": len(_COCO_CATEGORIES), **options}
    return Weights(f"{SITE}{file}.pth", ObjectDetection, options, {"categories": _COCO_CATEGORIES})


def by_anchor(maps: Iterable[Tensor], columns: int) -> Tensor:
    """Joins the levels' (N, anchors * columns, H, W) into (N, all anchors, columns), in the anchors' order."""
    return _core.cat([part.permute(0, 2, 3, 1).reshape(len(part), -1, columns) for part in maps], 1)


def best(scores: Tensor, threshold: float, count: int) -> Tensor:
    """Returns the places of the highest few scores above a threshold."""
    places: Tensor = (scores > threshold).nonzero()[:, 0]
    order: Tensor = scores[places].topk(min(count, len(places))).indices
    return places[order]


def suppressed(boxes: Tensor, scores: Tensor, labels: Tensor, threshold: float, count: int) -> Sample:
    """Returns the best few detections that no better one of their class overlaps."""
    kept = ops.batched_nms(boxes, scores, labels, threshold)[:count]
    return {"boxes": boxes[kept], "scores": scores[kept], "labels": labels[kept]}


def rows_of(truth: Tensor, matches: Tensor) -> Tensor:
    """Returns each match's row of the truth, which may be empty. The row of a negative match means nothing."""
    return truth[matches.clamp(min=0)] if len(truth) else truth.new_zeros(len(matches), *truth.shape[1:])


class Matcher:
    """Gives each prediction the true box that it overlaps most, or a negative code if that is too little."""

    def __init__(self, high_threshold: float, low_threshold: float, allow_low_quality_matches: bool = False) -> None:
        if low_threshold > high_threshold:
            raise ValueError(f"low_threshold={low_threshold} lies above high_threshold={high_threshold}")
        self.BELOW_LOW_THRESHOLD, self.BETWEEN_THRESHOLDS = -1, -2
        self.high_threshold, self.low_threshold = high_threshold, low_threshold
        self.allow_low_quality_matches = allow_low_quality_matches  # for each true box's best predictions

    def __call__(self, match_quality_matrix: Tensor) -> Tensor:
        """Takes overlaps (true boxes, predictions)."""
        overlaps = match_quality_matrix
        if overlaps.numel() == 0:
            return overlaps.new_full(overlaps.shape[1:], self.BELOW_LOW_THRESHOLD, dtype=_core.int64)
        quality, matches = overlaps.max(0)
        counts = quality >= self.high_threshold
        if self.allow_low_quality_matches:
            counts |= (overlaps == overlaps.amax(1, keepdim=True)).any(0)
        codes = _core.where(quality < self.low_threshold, self.BELOW_LOW_THRESHOLD, self.BETWEEN_THRESHOLDS)
        return _core.where(counts, matches, codes)


class SSDMatcher(Matcher):
    """A Matcher that also gives each true box its one best prediction."""

    def __init__(self, threshold: float) -> None:
        super().__init__(threshold, threshold)

    def __call__(self, match_quality_matrix: Tensor) -> Tensor:
        matches = super().__call__(match_quality_matrix)
        if len(match_quality_matrix):
            matches[match_quality_matrix.argmax(1)] = _core.arange(len(match_quality_matrix), device=matches.device)
        return matches


@dataclass
class BalancedPositiveNegativeSampler:
    """Draws up to a number of each image's predictions, of which up to a fraction are objects."""

    batch_size_per_image: int
    positive_fraction: float

    def __call__(self, matched_idxs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Takes labels, with 0 for background and -1 to be ignored. Returns masks of the objects and the background."""

        def draw(eligible: Tensor, count: int) -> tuple[Tensor, int]:
            places = eligible.nonzero()[:, 0]
            places = places[_core.randperm(len(places), device=places.device)[:count]]
            return _core.zeros_like(eligible).index_fill_(0, places, True), len(places)

        positives, negatives = [], []
        for labels in matched_idxs:
            objects, count = draw(labels >= 1, int(self.batch_size_per_image * self.positive_fraction))
            positives.append(objects)
            negatives.append(draw(labels == 0, self.batch_size_per_image - count)[0])
        return positives, negatives


def _centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    sizes = boxes[..., 2:] - boxes[..., :2]
    return boxes[..., :2] + sizes / 2, sizes


@dataclass
class BoxCoder:
    """Gives a box as the shift of its centre and the logarithm of its growth from another, each times a weight."""

    weights: tuple[float, float, float, float]
    bbox_xform_clip: float = math.log(1000 / 16)  # the most growth that is decoded

    def encode_single(self, reference_boxes: Tensor, proposals: Tensor) -> Tensor:
        """Returns the codes that take the proposals to the reference boxes."""
        (centres, sizes), (old_centres, old_sizes) = map(_centres_and_sizes, (reference_boxes, proposals))
        codes = _core.cat([(centres - old_centres) / old_sizes, (sizes / old_sizes).log()], -1)
        return codes * codes.new_tensor(self.weights)

    def encode(self, reference_boxes: Sequence[Tensor], proposals: Sequence[Tensor]) -> list[Tensor]:
        """Encodes each image's boxes."""
        return [self.encode_single(*pair) for pair in zip(reference_boxes, proposals)]

    def decode_single(self, rel_codes: Tensor, boxes: Tensor) -> Tensor:
        """Applies codes (N, classes * 4) to boxes (N, 4)."""
        codes = rel_codes.unflatten(1, (rel_codes.shape[1] // 4, 4)) / rel_codes.new_tensor(self.weights)
        centres, sizes = _centres_and_sizes(boxes.to(rel_codes.dtype)[:, None])
        centres, reach = (
            codes[..., :2] * sizes + centres,
            codes[..., 2:].clamp(max=self.bbox_xform_clip).exp() * sizes / 2,
        )
        return _core.cat([centres - reach, centres + reach], -1).flatten(1)

    def decode(self, rel_codes: Tensor, boxes: Sequence[Tensor]) -> Tensor:
        """Applies codes to all the images' boxes, and returns (N, classes, 4)."""
        return self.decode_single(rel_codes, _core.cat(list(boxes))).unflatten(1, (rel_codes.shape[1] // 4, 4))


@dataclass
class BoxLinearCoder:
    """Gives a box as the distances of its edges from another's centre, perhaps in that one's sizes."""

    normalize_by_size: bool = True

    def _frame(self, boxes: Tensor) -> tuple[Tensor, Tensor]:
        centres, sizes = _centres_and_sizes(boxes)
        sizes = sizes if self.normalize_by_size else _core.ones_like(sizes)
        return _core.cat([centres, centres], -1), _core.cat([-sizes, sizes], -1)

    def encode(self, reference_boxes: Tensor, proposals: Tensor) -> Tensor:
        """Returns the codes that take the reference boxes to the proposals."""
        origin, units = self._frame(reference_boxes)
        return (proposals - origin) / units

    def decode(self, rel_codes: Tensor, boxes: Tensor) -> Tensor:
        """Applies codes to boxes."""
        origin, units = self._frame(boxes.to(rel_codes.dtype))
        return origin + rel_codes * units


def overwrite_eps(model: nn.Module, eps: float) -> None:
    """Sets the eps of the frozen batch norms."""
    for module in model.modules():
        if isinstance(module, FrozenBatchNorm2d):
            module.eps = eps


def as_levels(features: Any) -> dict[str, Tensor]:
    """A backbone returns one feature map, or a dict of them."""
    return OrderedDict({"0": features}) if isinstance(features, Tensor) else features


def retrieve_out_channels(model: nn.Module, size: tuple[int, int]) -> list[int]:
    """Runs a backbone on an image of (width, height), and returns the channels of each level."""
    was_training = model.training
    with no_grad():
        levels = as_levels(model.eval()(next(model.parameters()).new_zeros(1, 3, size[1], size[0])))
    model.train(was_training)
    return [features.shape[1] for features in levels.values()]


def channels_of(backbone: nn.Module) -> Any:
    """Returns the channels that all of a backbone's levels have."""
    if not hasattr(backbone, "out_channels"):
        raise ValueError("the backbone needs an attribute out_channels, which tells the channels of its features")
    return backbone.out_channels
