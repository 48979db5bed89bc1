"""What is saved has torchvision's names and attributes, and what Tallow 0.1.0 saved still opens."""

import importlib
import io
import pickle

import pytest
import torch
from torchvision import models, ops, transforms, tv_tensors
from torchvision.transforms import v2

HOMES = """
    transforms.transforms.Resize transforms.transforms.Normalize transforms.functional.InterpolationMode
    transforms.functional.to_tensor transforms.v2._geometry.Resize transforms.v2._container.Compose
    transforms.v2._misc.ToDtype transforms.v2._color.RGB transforms.v2._transform.Transform
    transforms.v2.functional._geometry.horizontal_flip transforms.v2.functional._geometry.crop_bounding_boxes
    tv_tensors._image.Image tv_tensors._bounding_boxes.BoundingBoxes tv_tensors.wrap utils.draw_keypoints
    ops.stochastic_depth.StochasticDepth ops.roi_align.RoIAlign ops.focal_loss.sigmoid_focal_loss
    models.convnext.convnext_tiny models.convnext.ConvNeXt_Tiny_Weights
"""


def again(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("path", HOMES.split())
def test_names_have_torchvisions_homes(path):
    module, _, name = path.rpartition(".")
    assert getattr(importlib.import_module(f"torchvision.{module}"), name).__module__.endswith(f"vision.{module}")


@pytest.mark.tallow_only
@pytest.mark.parametrize("module", [transforms, transforms.functional, v2, v2.functional, ops, tv_tensors, models])
def test_every_class_and_function_comes_back(module):
    ours = [value for name, value in vars(module).items() if "vision" in str(getattr(value, "__module__", ""))]
    assert again(ours) == pickle.loads(pickle.dumps(ours)) == ours != []


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("old", "now"),
    [
        ("transforms.v2._transforms\nResize", v2.Resize),
        ("transforms.v2._sample\nTransform", v2.Transform),
        ("transforms._spatial\nResize", transforms.Resize),
        ("ops._regions\nRoIAlign", ops.RoIAlign),
        ("ops._losses\nsigmoid_focal_loss", ops.sigmoid_focal_loss),
        ("ops.misc\nStochasticDepth", ops.StochasticDepth),
        ("tv_tensors\nMask", tv_tensors.Mask),
    ],
)
def test_earlier_names_still_load(old, now):
    assert pickle.loads(f"ctallow.vision.{old}\n.".encode()) is now


def test_a_saved_crop_pads_the_same_sides_in_torchvisions_order():
    crop = v2.RandomCrop((7, 5), [1, 2, 3, 4])
    state = crop.__getstate__()
    assert (state["padding"], state["_fill"]) == ([1, 3, 2, 4], {"others": 0})
    assert again(crop)(torch.ones(1, 1, 1)).nonzero().tolist() == [[0, 2, 1]]


def test_saved_boxes_keep_their_format_and_canvas():
    boxes = again(tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="XYWH", canvas_size=(5, 6)))
    assert (boxes.tolist(), boxes.format.value, boxes.canvas_size) == ([[1, 2, 3, 4]], "XYWH", (5, 6))
