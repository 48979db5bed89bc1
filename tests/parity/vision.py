"""torchvision's transforms, files and ops. Random transforms are seeded, so their draws are compared too."""

import os
import random
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import datasets, io, ops, transforms, tv_tensors, utils
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2

FUNCTIONS = [
    *(("resize", size, mode) for size in (17, 64, [20, 70])
      for mode in (Mode.NEAREST, Mode.NEAREST_EXACT, Mode.BILINEAR, Mode.BICUBIC)),
    ("resize", 20, Mode.BILINEAR, 24), ("resize", 20, Mode.BILINEAR, None, False),
    *(("pad", widths, 0, mode) for widths in (3, [1, 2], [1, 2, 3, 4], [-2, 1, 3, -1])
      for mode in ("constant", "edge", "reflect", "symmetric")),
    ("pad", 2, 1), ("crop", 3, 4, 10, 12), ("crop", -3, 40, 50, 30), ("center_crop", 20), ("center_crop", [42, 60]),
    ("resized_crop", 2, 3, 20, 25, [16, 16]), ("hflip",), ("vflip",), ("five_crop", 12), ("ten_crop", [9, 12]),
    *((f"adjust_{name}", factor) for name in ("brightness", "contrast", "saturation", "sharpness", "gamma")
      for factor in (0.4, 1.7)),
    ("adjust_hue", 0.2), ("adjust_hue", -0.37), ("rgb_to_grayscale", 3), ("invert",), ("posterize", 3),
    ("solarize", 0.5), ("autocontrast",), ("equalize",),
    ("gaussian_blur", [3, 5]), ("gaussian_blur", 7, 1.3),
    ("rotate", 33), ("rotate", 90, Mode.NEAREST, True), ("rotate", -71, Mode.BILINEAR, True, None, 1),
    ("rotate", 20, Mode.NEAREST, False, [5, 9], 1),
    ("affine", 21, [3, -2], 1.2, [7, -11]), ("affine", -50, [0, 4], 0.7, 12, Mode.BILINEAR, 1, [10, 12]),
    ("perspective", [[0, 0], [52, 0], [52, 36], [0, 36]], [[4, 2], [47, 6], [50, 31], [1, 35]]),
]  # fmt: skip
RANDOM = [
    ("RandomCrop", 30, 4), ("RandomCrop", [37, 20]), ("RandomCrop", 45, None, True),
    ("RandomCrop", 30, [2, 3], False, 0, "reflect"),
    ("RandomResizedCrop", 24), ("RandomResizedCrop", 24, (0.9, 1), (3, 4)), ("RandomHorizontalFlip",),
    ("RandomVerticalFlip",),
    ("RandomRotation", 40), ("RandomAffine", 20, (0.1, 0.2), (0.8, 1.2), (-5, 5, -9, 9)), ("RandomPerspective",),
    ("ElasticTransform", 30.0, 2.0),
    ("ColorJitter", 0.4, 0.4, 0.4), ("ColorJitter", 0, 0, 0, 0.2), ("RandomGrayscale", 0.5), ("GaussianBlur", 5),
    ("RandomErasing", 0.8), ("RandomErasing", 1, (0.1, 0.2), (1, 2), "random"),
    ("RandomInvert",), ("RandomPosterize", 2), ("RandomSolarize", 0.5), ("RandomAdjustSharpness", 2),
    ("RandomAutocontrast",), ("RandomEqualize",),
    *(("AutoAugment", policy) for policy in transforms.AutoAugmentPolicy), ("RandAugment",), ("TrivialAugmentWide",),
    *((name, [transforms.Pad(1), transforms.CenterCrop(20), transforms.Resize(12)])
      for name in ("RandomApply", "RandomChoice", "RandomOrder")),
]  # fmt: skip
MOVES = [
    *RANDOM[:3], *RANDOM[4:12], ("Resize", 20), ("Resize", [50, 30]), ("CenterCrop", [20, 61]), ("Pad", [1, 2, 3, 4]),
    ("RandomRotation", 170, Mode.NEAREST, True), ("RandomRotation", (90, 90), Mode.NEAREST, True),
    ("RandomRotation", 50, Mode.NEAREST, True, [5, 9]), ("RandomAffine", 30, None, None, 9, Mode.NEAREST, 0, [5, 9]),
    ("RandomZoomOut",), ("ScaleJitter", (40, 60)), ("RandomShortestSize", [20, 30, 50], 60), ("RandomResize", 20, 40),
]  # fmt: skip
RIGID = ("RandomCrop", "RandomHorizontalFlip", "RandomVerticalFlip", "RandomRotation", "Pad", "Resize", "RandomAffine")
READS_PAST_THE_EDGE = torchvision.__version__ < "0.28"  # 0.26 does, of the field, for a box that fills the canvas
BYTES_ONLY = ("posterize", "equalize", "Posterize", "Equalize", "Augment")


def picture():
    y, x = np.mgrid[:37, :53]
    waves = np.stack([np.sin(x / 5 + y / 9), np.cos(x / 7 - y / 3), np.sin(x * y / 200)], -1)
    return Image.fromarray((125 + 90 * waves + np.random.default_rng(0).uniform(-25, 25, waves.shape)).astype(np.uint8))


def array(value):
    """All the numbers of a result, after the shapes of its parts."""
    if isinstance(value, list | tuple):
        return np.concatenate([array(part) for part in value])
    value = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
    return np.concatenate([value.shape, value.ravel()]).astype(np.float64)


def seeded(transform, *inputs):
    random.seed(0)
    torch.manual_seed(0)
    return array([transform(*inputs) for _ in range(12)])


def levels_on(device):
    return transforms.functional.pil_to_tensor(picture()).to(device)


def record_functions(device):
    image, levels = picture(), levels_on(device)
    kinds = {"pillow": image, "grey pillow": image.convert("L"), "uint8": levels, "float": levels / 255}
    for kind, img in kinds.items():
        for name, *args in FUNCTIONS:
            if kind != "float" or not name.endswith(BYTES_ONLY):
                yield f"{kind}: {name}{args}", array(getattr(transforms.functional, name)(img, *args))


def record_v2_functions(device):
    levels = levels_on(device).contiguous()
    for kind, img in {"uint8": levels, "float": levels / 255}.items():
        for name, *args in [*FUNCTIONS, ("rotate", 270), ("rotate", 180), ("permute_channels", [2, 0, 1])]:
            yield f"{kind}: v2 {name}{args}", array(getattr(v2.functional, name)(img, *args))


def record_transforms(device):
    image, levels = picture(), levels_on(device)
    for kind, img in {"pillow": image, "float": levels / 255}.items():
        for package, prefix in (transforms, ""), (v2, "v2."):
            for number, (name, *args) in enumerate(RANDOM):
                if not any(word in name for word in (BYTES_ONLY if kind == "float" else ["Erasing"])):
                    yield f"{kind}: {prefix}{name} {number}", seeded(getattr(package, name)(*args), img)
    for mode in ("1", "L", "P", "LA", "RGBA", "CMYK", "I", "F"):
        yield f"float: ToTensor of {mode}", array(transforms.ToTensor()(image.convert(mode)))
    for dtype in (torch.int16, torch.int32, torch.float64):
        there = transforms.ConvertImageDtype(dtype)(levels)
        yield f"float: to {dtype} and back", array([there, transforms.ConvertImageDtype(torch.uint8)(there)])
    for mode in (Mode.BILINEAR, Mode.BICUBIC) if device == "cpu" else ():
        yield f"uint8: v2.Resize {mode}", array([v2.Resize(size, mode)(levels) for size in (20, 64)])
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.RandomResizedCrop(20), v2.RandomHorizontalFlip()]
    pipeline = v2.Compose([*steps, v2.ColorJitter(0.3), v2.Normalize([0.5] * 3, [0.2] * 3)])
    yield "float: v2 with a mask", seeded(pipeline, image, tv_tensors.Mask(levels[0].cpu() // 64), torch.tensor(3))
    batch = torch.stack([levels, 255 - levels, levels.flip(1)]) / 255
    for options in ({}, {"nrow": 2, "padding": 3, "pad_value": 0.5}, {"normalize": True, "scale_each": True}):
        yield (
            f"float: make_grid {options}",
            array([utils.make_grid(part, **options) for part in (batch, batch[:, :1], batch[0])]),
        )


def moved(transform, image, part):
    """Where torchvision expands a canvas, that may be a pixel off its own image's size. So it is not compared."""
    result = transform(image, part)[1]
    return [result] if getattr(transform, "expand", False) else [result, v2.functional.get_size(result)]


def record_samples(device):
    """v2's transforms of samples with masks, boxes and points."""
    levels, F = levels_on(device).contiguous(), v2.functional
    size = {"canvas_size": (37, 53), "device": device}
    rows = [[3.5, 4, 20, 17], [25, 10, 50, 36], [0, 0, 53, 37], [40, 2, 44, 9]]
    turned = [[20.0, 18, 12, 5, 30], [30, 15, 6, 14, -70], [45, 8, 20, 6, 10]]
    parts = {
        "mask": tv_tensors.Mask(levels[0] // 64),
        "points": tv_tensors.KeyPoints([[[3.5, 4], [52, 30]], [[20, 9], [1, 36]]], **size),
        **{
            form: F.convert_bounding_box_format(tv_tensors.BoundingBoxes(rows, format="XYXY", **size), new_format=form)
            for form in ("XYXY", "XYWH", "CXCYWH")
        },
        "inner": tv_tensors.BoundingBoxes(rows[:2], format="XYXY", **size),
        "whole": tv_tensors.BoundingBoxes(rows, format="XYXY", dtype=torch.int64, **size),
        "unclamped": tv_tensors.BoundingBoxes(rows, format="XYXY", clamping_mode=None, **size),
        "rotated": F.convert_bounding_box_format(
            tv_tensors.BoundingBoxes(turned, format="CXCYWHR", clamping_mode=None, **size), new_format="XYXYXYXY"
        ),
    }
    for number, (name, *args) in enumerate(MOVES):
        for kind, part in parts.items():
            if name == "ElasticTransform" and kind not in ("mask", "points", "inner") and READS_PAST_THE_EDGE:
                print(f"vision: this peer cannot take {kind} boxes at the edge through {name}", file=sys.stderr)
            elif kind != "rotated" or name in RIGID:
                yield f"points: v2.{name} {number} of {kind}", seeded(moved, getattr(v2, name)(*args), levels, part)
    target = {
        "boxes": parts["XYWH"],
        "labels": torch.arange(4, device=device),
        "masks": tv_tensors.Mask(levels[[0, 1, 2, 0]] > 99),
    }
    steps = [v2.RandomPhotometricDistort(), v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(3)]
    yield (
        "float: v2 for detection",
        seeded(lambda *sample: [(out := v2.Compose(steps)(*sample))[0], *out[1].values()], levels / 255, target),
    )
    for step in (v2.JPEG((20, 80)), v2.RandomChannelPermutation(), v2.GaussianNoise()):
        yield f"uint8: v2 {step.__class__.__name__}", seeded(step, levels.cpu())
    boxes = torch.tensor(rows)
    for img in (levels, levels / 255):
        drawn = [
            utils.draw_bounding_boxes(img, boxes),
            utils.draw_bounding_boxes(img, boxes, list("abcd"), "red", True, 2),
            utils.draw_bounding_boxes(img, boxes, list("abcd"), fill_labels=True),
            utils.draw_segmentation_masks(img, levels > 150, 0.4),
            utils.draw_keypoints(img, parts["points"], [(0, 1)], "blue"),
        ]
        yield f"float: drawing on {img.dtype}", array(drawn)
    yield "uint8: flow_to_image", array(utils.flow_to_image(levels[:2] - 125.0))


def record_files(device):
    folder = Path(os.environ["PARITY_FOLDER"], "images", os.environ["PARITY_SIDE"])
    for name, mode in {
        "b/1.PNG": "RGBA",
        "b/é.png": "P",
        "a/10.jpg": "RGB",
        "a/2.png": "L",
        "a/in/3.jpeg": "CMYK",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture().convert(mode).save(folder / name)
        yield f"uint8: read_image {mode}", array(io.read_image(str(folder / name), "RGB"))
    yield "pillow: ImageFolder", array(list(datasets.ImageFolder(folder)))
    yield "pillow: FakeData", array(list(datasets.FakeData(3, (3, 8, 9))))
    utils.save_image(transforms.ToTensor()(picture()).expand(3, -1, -1, -1) * 1.2, folder / "grid.png", nrow=2)
    yield "pillow: save_image", array(Image.open(folder / "grid.png"))


def run_ops(device):
    torch.manual_seed(0)
    corners = torch.rand(300, 2) * 40 - 5
    boxes, scores = torch.cat([corners, corners + torch.rand(300, 2) * 25], 1).to(device), torch.rand(300).to(device)
    for name in ("box_iou", "generalized_box_iou", "distance_box_iou", "complete_box_iou"):
        yield name, getattr(ops, name)(boxes[:20], boxes[20:50])
        if name != "box_iou":
            yield f"{name}_loss", getattr(ops, f"{name}_loss")(boxes[:20], boxes[20:40])
    yield (
        "box_convert",
        [ops.box_convert(boxes, a, b) for a in ("xyxy", "xywh", "cxcywh") for b in ("xyxy", "xywh", "cxcywh")],
    )
    yield "box_area, clip", [ops.box_area(boxes), ops.clip_boxes_to_image(boxes, (20, 30))]
    yield "remove_small_boxes", ops.remove_small_boxes(boxes, 8)
    yield "nms", [ops.nms(boxes, scores, 0.3), ops.batched_nms(boxes, scores, torch.randint(4, (300,)).to(device), 0.2)]
    yield "masks_to_boxes", ops.masks_to_boxes(torch.rand(4, 9, 11).to(device) > 0.93)
    yield "sigmoid_focal_loss", ops.sigmoid_focal_loss(boxes[:, 0] / 9, scores.round())
    regions = torch.cat([torch.randint(2, (30, 1)).to(device), boxes[:30]], 1)
    features = torch.randn(2, 16, 14, 17).to(device).requires_grad_()
    for pool, *options in [
        (ops.roi_align, -1, False),
        (ops.roi_align, 2, True),
        (ops.roi_align, -1, True),
        (ops.roi_pool,),
        (ops.ps_roi_align, 2),
    ]:
        pooled = pool(features, regions, (2, 4), 0.5, *options)
        yield f"{pool.__name__}{options}", [pooled, *torch.autograd.grad(pooled.square().sum(), features)]
    yield "ps_roi_pool", ops.ps_roi_pool(features, regions, (2, 4), 0.5)  # at the edges, torchvision's gradient is off
    for groups, moves in [(1, 1), (2, 4)]:
        shapes = [(2, 12 * moves, 7, 15), (4, 16 // groups, 2, 3), (4,), (2, 6 * moves, 7, 15)]
        inputs = [features, *(torch.randn(shape).to(device).requires_grad_() for shape in shapes)]
        result = ops.deform_conv2d(*inputs[:4], (2, 1), (0, 1), (1, 2), inputs[4]) / 100
        yield f"deform_conv2d in {groups} groups", [result, *torch.autograd.grad(result.square().sum(), inputs)]
    turned = torch.cat([boxes[:9].abs(), 9 * boxes[:9, :1]], 1)
    yield "rotated box_convert", [ops.box_convert(turned, "cxcywhr", form) for form in ("xywhr", "xyxyxyxy")]
    if device == "cpu":
        yield "drop_block", [ops.drop_block2d(features, 0.3, 3), ops.drop_block3d(features[None], 0.3, 5)]


def record_ops(device):
    return ((f"float: ops.{name}", array(value)) for name, value in run_ops(device))


def parts(device):
    return [name.removeprefix("record_") for name in globals() if name.startswith("record_")]


def record(device, names):
    with warnings.catch_warnings(action="ignore"):
        return dict((pair for name in names for pair in globals()[f"record_{name}"](device)), pillow=Image.__version__)


def compare(ours, theirs):
    """Pillow images are the same. Bytes that come from float arithmetic may round the other way, by one level."""
    other_pillow = ours["pillow"] != theirs["pillow"]  # its releases differ in which axis they resize first
    for label, expected in theirs.items():
        if label == "pillow":
            continue
        same_shape = ours[label].shape == expected.shape
        distance = float(np.abs(ours[label] - expected).max()) if same_shape else np.inf
        through_floats = label.startswith("uint8") or any(
            word in label.lower() for word in ("blur", "elastic", "augment")
        )
        yield (
            label,
            distance,
            1e-3
            if label.startswith("points")
            else 1e-4
            if label.startswith("float")
            else float(through_floats or (other_pillow and "resize" in label.lower())),
        )
