"""Boxes, masks and points through v2, checked against where the image's own pixels go."""

import copy
import math

import pytest
import torch
from torchvision import datasets, ops, tv_tensors, utils
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

MOVES = {
    "flips": lambda: v2.Compose([v2.RandomHorizontalFlip(1), v2.RandomVerticalFlip(1)]),
    "resize": lambda: v2.Resize((60, 100)),
    "pad": lambda: v2.Pad([1, 2, 3, 4]),
    "crop": lambda: v2.RandomCrop(36, [4, 0, 1, 3]),
    "center": lambda: v2.CenterCrop((20, 60)),
    "resized crop": lambda: v2.RandomResizedCrop(48, (0.8, 1)),
    "rotate": lambda: v2.RandomRotation((30, 50), expand=True),
    "quarter turn": lambda: v2.RandomRotation((90, 90), expand=True),
    "affine": lambda: v2.RandomAffine(20, (0.1, 0.1), (0.9, 1.2), 10),
    "perspective": lambda: v2.RandomPerspective(0.4, 1),
    "elastic": lambda: v2.ElasticTransform(40.0, 5.0),
    "zoom": lambda: v2.RandomZoomOut(p=1),
    "jitter": lambda: v2.ScaleJitter((50, 50), (1, 2)),
}


def boxes(rows, format="XYXY", **options):
    return tv_tensors.BoundingBoxes(rows, format=format, canvas_size=(40, 50), **options)


@pytest.mark.tallow_only  # torchvision gives an expanded canvas another size than its image
@pytest.mark.parametrize("name", MOVES)
def test_a_box_and_a_point_stay_on_their_object(name, device):
    torch.manual_seed(0)
    mask = torch.zeros(1, 40, 50, dtype=torch.uint8, device=device)
    mask[:, 12:24, 15:33] = 1
    point = tv_tensors.KeyPoints([[23.5, 17.5]], canvas_size=(40, 50), device=device)
    box = boxes([[24.0, 18, 18, 12]], "CXCYWH", device=device)
    image, mask, box, point = MOVES[name]()(mask.float(), tv_tensors.Mask(mask), box, point)
    seen = ops.masks_to_boxes(mask) + torch.tensor([0, 0, 1, 1], device=device)
    assert (F.convert_bounding_box_format(box, new_format="XYXY") - seen).abs().max() <= 1.6
    assert (point - mask[0].nonzero().flip(1).float().mean(0)).abs().max() <= 1.2
    assert tuple(point.canvas_size) == mask.shape[1:] == image.shape[1:]


def test_boxes_that_a_crop_loses_are_removed_with_their_labels_and_masks(device):
    target = {
        "boxes": boxes([[0, 0, 8, 8], [5, 12, 30, 45]], device=device),
        "labels": torch.tensor([3, 4], device=device),
        "masks": tv_tensors.Mask(torch.arange(2, device=device).view(2, 1, 1).expand(2, 40, 50)),
    }
    _, kept = v2.Compose([v2.CenterCrop((20, 30)), v2.SanitizeBoundingBoxes()])(torch.zeros(3, 40, 50), target)
    assert (kept["boxes"].tolist(), kept["labels"].tolist()) == ([[0, 2, 20, 20]], [4])
    assert (kept["masks"].shape, kept["masks"].min().item(), kept["boxes"].canvas_size) == ((1, 20, 30), 1, (20, 30))


@pytest.mark.tallow_only
def test_cocos_targets_become_boxes_before_the_transforms_see_them():
    class OneDog(datasets.CocoDetection):
        def __init__(self):
            self.ids, self.transforms = [7], v2.RandomHorizontalFlip(1)

        def _load_image(self, id):
            return F.to_pil_image(torch.zeros(3, 40, 50))

        def _load_target(self, id):
            return [{"bbox": [1, 2, 10, 20], "category_id": 18}]

    _, target = datasets.wrap_dataset_for_transforms_v2(OneDog())[0]
    assert (target["image_id"], target["boxes"].tolist(), target["labels"].tolist()) == (7, [[39, 2, 49, 22]], [18])


def test_rotated_boxes_convert_and_shrink_to_what_shows():
    box = boxes([[45.0, 5, 10, 3, 30]], "XYWHR")
    corners = F.convert_bounding_box_format(box, new_format="XYXYXYXY")
    assert corners[0, 2:4].tolist() == pytest.approx([45 + 10 * math.cos(math.pi / 6), 0], abs=1e-4)
    assert F.clamp_bounding_boxes(box)[0].tolist() == pytest.approx([45, 5, 5 / math.cos(math.pi / 6), 3, 30], abs=1e-3)


def test_only_copies_and_moves_keep_the_kind_unless_asked(device):
    box = boxes([[1.0, 2, 3, 4]], "XYWH")
    for same in (box.clone(), box.detach(), box.to(device, torch.float64), copy.deepcopy(box)):
        assert (type(same), same.format.value, same.canvas_size) == (tv_tensors.BoundingBoxes, "XYWH", (40, 50))
    assert type(box + 1) is type(box[0]) is torch.Tensor
    with tv_tensors.set_return_type("TVTensor"):
        assert (box + 1).canvas_size == (40, 50)
    assert type(box + 1) is torch.Tensor


def test_a_new_kind_passes_through_until_it_has_a_kernel():
    class Depth(tv_tensors.TVTensor):
        pass

    depth = torch.tensor([[1, 2]]).as_subclass(Depth)
    assert v2.RandomHorizontalFlip(1)(depth) is depth
    F.register_kernel("horizontal_flip", Depth)(lambda item: -item)
    assert v2.RandomHorizontalFlip(1)(depth).tolist() == [[-1, -2]]


def test_quarter_turns_move_pixels_exactly(device):
    image = torch.arange(108.0, device=device).view(1, 9, 12)
    for turns in (-1, 1, 2, 7):
        assert torch.equal(F.rotate(image, 90 * turns, "bilinear", expand=True), image.rot90(turns, (1, 2)))


def test_a_shrunken_bool_mask_keeps_thin_lines(device):
    mask = (torch.arange(8, device=device) == 0).expand(1, 8, 8)
    assert F.resize(mask, [2, 2]).tolist() == [[[True, False], [True, False]]]


def test_v2_takes_the_dtypes_that_the_classic_functions_refuse(device):
    levels = torch.arange(256, dtype=torch.uint8, device=device).repeat(4).view(1, 32, 32) // 2
    torch.testing.assert_close(F.equalize(levels / 255), F.equalize(levels) / 255)
    assert F.posterize(torch.tensor([[[0.3, 1.0]]], device=device), 2).tolist() == [[[0.25, 0.75]]]
    assert F.posterize(torch.tensor([[[300, 32767]]], device=device).short(), 2).tolist() == [[[0, 24576]]]
    deep = torch.tensor([[[0, 256, 65535]]], device=device).to(torch.uint16)
    assert F.to_dtype(deep, torch.uint8, scale=True).tolist() == [[[0, 1, 255]]]
    assert F.to_dtype(deep, torch.float32, scale=True).max() == 1
    assert F.erase(F.to_pil_image(levels.cpu()), 0, 0, 1, 1, torch.tensor(9)).getpixel((0, 0)) == 9


def test_grey_with_three_channels_has_three_of_memory():
    grey = F.rgb_to_grayscale(torch.zeros(3, 2, 2), 3)
    grey[0, 0, 0] = 1
    assert grey[:, 0, 0].tolist() == [1, 0, 0]


def test_sharpness_rounds_as_pillow_does():
    image = torch.randint(256, (3, 12, 12), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(F.adjust_sharpness(image, 0.1), F.pil_to_tensor(F.adjust_sharpness(F.to_pil_image(image), 0.1)))


@pytest.mark.tallow_only
def test_the_input_goes_by_either_name():
    image = torch.tensor([[[1, 2]]])
    assert F.hflip(img=image).tolist() == F.hflip(inpt=image).tolist() == [[[2, 1]]]


def test_drawing_changes_the_right_pixels(device):
    black = torch.zeros(3, 7, 7, dtype=torch.uint8, device=device)
    frame = utils.draw_bounding_boxes(black, torch.tensor([[1, 2, 4, 5]]), colors="red")
    assert (frame[0, 2:6, 1:5].sum().item(), frame.sum().item()) == (12 * 255, 12 * 255)
    masked = utils.draw_segmentation_masks(black + 100, torch.eye(7, device=device) > 0, 0.5, (200, 0, 0))
    assert (masked[:, 3, 3].tolist(), masked[:, 3, 4].tolist()) == ([150, 50, 50], [100] * 3)
    dot = utils.draw_keypoints(
        black, torch.tensor([[[5, 1], [1, 5]]]), colors="blue", visibility=torch.tensor([[1, 0]])
    )
    assert (dot[:, 1, 5].tolist(), dot[:, 5, 1].tolist()) == ([0, 0, 255], [0, 0, 0])
    flow = torch.tensor([[[0.0, 2]], [[0, 0]]], device=device)
    assert utils.flow_to_image(flow)[:, 0].T.tolist() == [[255, 255, 255], [255, 0, 0]]
