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


def test_position_sensitive_bins_read_their_own_channels(device):
    features = torch.randn(1, 8, 9, 9, device=device)
    region = torch.tensor([[0.0, 1, 2, 5, 8]], device=device)
    aligned = ops.roi_align(features, region, 2, 1, 2, aligned=True)[0].view(2, 4, 4).diagonal(0, 1, 2)
    torch.testing.assert_close(ops.ps_roi_align(features, region, 2, 1, 2)[0].flatten(1), aligned)
    means = torch.nn.functional.avg_pool2d(features[..., 2:8, 1:5], (3, 2))[0].view(2, 4, 4).diagonal(0, 1, 2)
    torch.testing.assert_close(ops.ps_roi_pool(features, region, 2)[0].flatten(1), means)


def test_a_deformable_convolution_moved_by_half_a_pixel_averages_two_plain_ones(device):
    torch.manual_seed(0)
    x, layer = torch.randn(2, 4, 6, 7, device=device), ops.DeformConv2d(4, 6, (2, 3), groups=2).to(device)
    offset = torch.tensor([0, 0.5], device=device).repeat(12).view(1, 24, 1, 1).repeat(2, 1, 5, 5)
    between = (x + torch.nn.functional.pad(x[..., 1:], (0, 1))) / 2
    expected = torch.nn.functional.conv2d(3 * between, layer.weight, layer.bias, groups=2)
    torch.testing.assert_close(
        layer(x, offset, torch.full((2, 12, 5, 5), 3.0, device=device)), expected, atol=1e-2, rtol=0
    )
    shapes = (1, 2, 3, 3), (1, 8, 2, 2), (1, 2, 2, 2)
    inputs = [torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(ops.deform_conv2d, inputs, nondet_tol=1e-9)


def test_dropped_blocks_are_whole_and_keep_the_mean(device):
    torch.manual_seed(0)
    result = ops.DropBlock2d(0.3, 3)(torch.ones(4, 4, 12, 12, device=device))
    centres = -torch.nn.functional.max_pool2d(result, 3, 1) == 0
    covered = torch.nn.functional.max_pool2d(torch.nn.functional.pad(centres.float(), [2] * 4), 3, 1)
    assert torch.equal(covered == 1, result == 0)
    assert (result.mean().item(), covered.mean().item()) == (pytest.approx(1, abs=1e-4), pytest.approx(0.27, abs=0.06))


def test_each_box_is_pooled_from_the_level_that_suits_it(device):
    maps = {
        name: torch.full((1, 1, 512 >> level, 512 >> level), float(level), device=device)
        for level, name in enumerate("abc", 3)
    }
    squares = torch.tensor([[0.0, 0, side, side] for side in (500, 20, 230)], device=device)
    assert ops.MultiScaleRoIAlign(list(maps), 1, 2)(maps, [squares], [(512, 512)]).flatten().tolist() == [5, 3, 4]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("count", "groups"), [(0, 1), (1, 1), (512, 1), (1300, 1), (1300, 3)])
def test_suppression_of_many_boxes_is_the_greedy_choice(count, groups, dtype, device):
    torch.manual_seed(0)
    corners, scores, labels = (
        torch.randint(60, (count, 2)),
        torch.randperm(count).to(dtype),
        torch.randint(groups, (count,)),
    )
    boxes = torch.cat([corners, corners + torch.randint(1, 20, (count, 2))], 1).to(dtype)
    beats, kept = ((ops.box_iou(boxes, boxes) > 0.3001) & (labels[:, None] == labels)).numpy(), []
    for box in scores.argsort(descending=True).tolist():
        kept += [] if beats[box, kept].any() else [box]
    boxes, scores, labels = boxes.to(device), scores.to(device), labels.to(device)
    found = ops.nms(boxes, scores, 0.3001) if groups == 1 else ops.batched_nms(boxes, scores, labels, 0.3001)
    assert found.tolist() == kept
