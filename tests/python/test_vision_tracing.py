"""Vision's layers that branch on shapes or values can be traced, and what vision lacks refuses by name."""

import pytest
import torch
import torchvision
from torchvision import ops
from torchvision.models.swin_transformer import SwinTransformer


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(ops.RoIAlign, (2, 1.0, 2)), (ops.RoIPool, (2, 1.0)), (ops.PSRoIAlign, (2, 1.0, 2)), (ops.PSRoIPool, (2, 1.0))],
)
def test_a_traced_pooler_takes_any_number_of_boxes(kind, settings):
    layer = kind(*settings)
    traced = torch.fx.symbolic_trace(layer)
    maps, boxes = torch.rand(2, 4, 8, 8), torch.tensor([[0.0, 1, 1, 6, 7], [1, 0, 2, 5, 5], [1, 3, 3, 7, 7]])
    for count in (1, 3):
        assert torch.equal(traced(maps, boxes[:count]), layer(maps, boxes[:count]))


def test_a_traced_swin_takes_any_size():
    model = SwinTransformer([2, 2], 4, [2, 1], [1, 2], [2, 2], stochastic_depth_prob=0.5, num_classes=3)
    traced = torch.fx.symbolic_trace(model)
    for images in (torch.rand(1, 3, 8, 8), torch.rand(3, 3, 14, 10)):
        torch.manual_seed(0)
        expected = model(images)
        torch.manual_seed(0)
        assert torch.equal(traced(images), expected)


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    "path", ["datasets.CelebA", "models.video.r3d_18", "models.optical_flow.raft_small", "models.quantization.resnet18"]
)
def test_what_is_not_built_refuses_under_torchvisions_name(path):
    found = torchvision
    for name in path.split("."):
        found = getattr(found, name)
    with pytest.raises(NotImplementedError, match=f"does not have torchvision.{path}$"):
        found()
