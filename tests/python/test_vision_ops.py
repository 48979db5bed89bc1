"""Boxes and regions, against their definitions."""

import pytest
import torch
from torchvision import ops


def test_overlaps(device):
    a, b = torch.tensor([[0.0, 0, 2, 2]], device=device), torch.tensor([[1.0, 1, 3, 3], [4, 0, 6, 2]], device=device)
    assert ops.box_iou(a, b)[0].tolist() == pytest.approx([1 / 7, 0])
    assert ops.generalized_box_iou(a, b)[0].tolist() == pytest.approx([1 / 7 - 2 / 9, -1 / 3])
    assert ops.distance_box_iou(a, b)[0].tolist() == pytest.approx([1 / 7 - 2 / 18, -16 / 40], abs=1e-6)
    assert ops.box_convert(b, "xyxy", "cxcywh").tolist() == [[2, 2, 2, 2], [5, 1, 2, 2]]
    assert ops.box_area(b.half() * 200).tolist() == [160_000] * 2


def test_nms_keeps_what_no_better_kept_box_overlaps(device):
    torch.manual_seed(0)
    boxes, scores = (
        ops.box_convert(torch.rand(600, 4) * torch.tensor([5, 5, 1, 1]), "xywh", "xyxy").to(device),
        torch.rand(600).to(device),
    )
    overlaps, kinds = ops.box_iou(boxes, boxes).tolist(), torch.arange(600, device=device) % 3
    for result, period in ((ops.nms(boxes, scores, 0.2), 1), (ops.batched_nms(boxes, scores, kinds, 0.2), 3)):
        kept = []
        for i in scores.argsort(descending=True).tolist():
            kept += [i] * all(overlaps[i][j] <= 0.2 or (i - j) % period for j in kept)
        assert result.tolist() == kept
    assert ops.nms(boxes[:0], scores[:0], 0.5).tolist() == []


def test_regions_of_a_ramp_give_their_bins_centres_and_maxima(device):
    ramp = torch.arange(8.0) + 10 * torch.arange(6.0)[:, None]
    features = torch.stack([ramp, ramp + 100])[:, None].to(device).requires_grad_()
    regions = torch.tensor([[1, 2, 2, 10, 6], [0, 2, 4, 6, 8.0]], device=device)
    pooled = ops.roi_align(features, regions, (1, 2), spatial_scale=0.5)
    assert pooled.flatten().tolist() == pytest.approx([122, 124, 31.5, 32.5], rel=1e-3)
    pooled.sum().backward()
    assert features.grad.sum((1, 2, 3)).tolist() == pytest.approx([2, 2], rel=1e-3)
    assert ops.roi_pool(features, regions, (1, 2), 0.5).flatten().tolist() == [133, 135, 42, 43]
    assert ops.roi_align(features, regions[:0], 3).shape == (0, 1, 3, 3)


def test_a_frozen_norm_loads_a_batch_norm_and_acts_as_it_does(device):
    norm, frozen, x = (
        torch.nn.BatchNorm2d(3).to(device),
        ops.FrozenBatchNorm2d(3).to(device),
        torch.randn(2, 3, 4, 4).to(device),
    )
    norm(x * 3 + 1)
    frozen.load_state_dict(norm.state_dict())
    assert torch.allclose(frozen(x), norm.eval()(x), atol=1e-5)


def test_stochastic_depth_drops_whole_samples(device):
    rows = ops.stochastic_depth(torch.ones(200, 2, device=device), 0.5, "row").tolist()
    assert {tuple(row) for row in rows} == {(0, 0), (2, 2)}
