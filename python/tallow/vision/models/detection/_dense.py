"""Masks and key points, which heads predict on a small grid within each box."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision import ops
from tallow.vision.transforms.functional import crop


def maskrcnn_loss(
    mask_logits: Tensor,
    proposals: list[Tensor],
    gt_masks: list[Tensor],
    gt_labels: list[Tensor],
    mask_matched_idxs: list[Tensor],
) -> Tensor:
    """Returns the cross entropy of each region's mask for its true class."""
    if len(mask_logits) == 0:
        return mask_logits.sum()
    labels = _core.cat([own[matches] for own, matches in zip(gt_labels, mask_matched_idxs)])
    truth = [
        ops.roi_align(
            masks[:, None].to(boxes), _core.cat([matches[:, None].to(boxes), boxes], 1), mask_logits.shape[-1]
        )
        for masks, boxes, matches in zip(gt_masks, proposals, mask_matched_idxs)
    ]
    return F.binary_cross_entropy_with_logits(of_class(mask_logits, labels), _core.cat(truth)[:, 0])


def of_class(predictions: Tensor, labels: Tensor) -> Tensor:
    """Picks from (regions, classes, ...) what belongs to each region's label."""
    return predictions[_core.arange(len(labels), device=labels.device), labels]


def maskrcnn_inference(x: Tensor, labels: list[Tensor]) -> Any:
    """Returns each image's probabilities (regions, 1, M, M) for the classes that were found."""
    return of_class(x, _core.cat(labels)).sigmoid()[:, None].split([len(own) for own in labels])


def paste_masks_in_image(masks: Tensor, boxes: Tensor, img_shape: Sequence[int], padding: int = 1) -> Tensor:
    """Stretches masks (regions, 1, M, M) over their boxes, in images of (height, width) that are otherwise zero."""
    growth, (height, width) = 1 + 2 * padding / masks.shape[-1], img_shape
    centres, reach = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2 * growth
    edges = _core.cat([centres - reach, centres + reach], 1).long().tolist()
    pasted = []
    for mask, (left, top, right, bottom) in zip(F.pad(masks, [padding] * 4), edges):
        size = max(bottom - top + 1, 1), max(right - left + 1, 1)
        pasted.append(crop(F.interpolate(mask[None], size, mode="bilinear")[0], -top, -left, height, width))
    return _core.stack(pasted) if pasted else masks.new_empty(0, 1, height, width)


def keypoints_to_heatmap(keypoints: Tensor, rois: Tensor, heatmap_size: int) -> tuple[Tensor, Tensor]:
    """Returns the flat cell of each point (regions, K, 3) in its box's grid, and whether it is visible there."""
    start, end = rois[:, None, :2], rois[:, None, 2:]
    cells = ((keypoints[..., :2] - start) * (heatmap_size / (end - start))).floor().long()
    cells = cells.masked_fill(keypoints[..., :2] == end, heatmap_size - 1)
    valid = (((cells >= 0) & (cells < heatmap_size)).all(-1) & (keypoints[..., 2] > 0)).long()
    return (cells[..., 1] * heatmap_size + cells[..., 0]) * valid, valid


def keypointrcnn_loss(
    keypoint_logits: Tensor, proposals: list[Tensor], gt_keypoints: list[Tensor], keypoint_matched_idxs: list[Tensor]
) -> Tensor:
    """Returns the cross entropy of each visible point's cell."""
    truth = _core.cat([points[matches] for points, matches in zip(gt_keypoints, keypoint_matched_idxs)])
    cells, valid = keypoints_to_heatmap(truth, _core.cat(proposals), keypoint_logits.shape[-1])
    visible = valid.flatten().nonzero()[:, 0]
    if len(visible) == 0:
        return keypoint_logits.sum() * 0
    return F.cross_entropy(keypoint_logits.flatten(2).flatten(0, 1)[visible], cells.flatten()[visible])


def heatmaps_to_keypoints(maps: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
    """Returns (x, y, 1) at the peak of each map, once that is stretched over its box, and the peak's height."""
    points, scores = (
        maps.new_ones(*maps.shape[:2], 3, dtype=_core.float32),
        maps.new_zeros(maps.shape[:2], dtype=_core.float32),
    )
    sizes = (rois[:, 2:] - rois[:, :2]).clamp(min=1)
    for region, (columns, rows) in enumerate(sizes.ceil().long().tolist()):
        scores[region], peaks = F.interpolate(maps[region, None], (rows, columns), mode="bicubic")[0].flatten(1).max(1)
        cells = _core.stack([peaks % columns, peaks // columns], 1) + 0.5
        points[region, :, :2] = cells * (sizes[region] / sizes[region].ceil()) + rois[region, :2]
    return points, scores
