"""The ResNet family, against values recorded from torchvision 0.28."""

import pytest
import torch
from torchvision import models

PARAMETERS = {
    "resnet18": 11689512,
    "resnet34": 21797672,
    "resnet50": 25557032,
    "resnet101": 44549160,
    "resnet152": 60192808,
    "resnext50_32x4d": 25028904,
    "resnext101_32x8d": 88791336,
    "resnext101_64x4d": 83455272,
    "wide_resnet50_2": 68883240,
    "wide_resnet101_2": 126886696,
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameter_counts(name):
    with torch.device("meta"):
        model = getattr(models, name)()
    assert sum(parameter.numel() for parameter in model.parameters()) == PARAMETERS[name]


def test_a_seeded_model_gives_torchvisions_output(device):
    torch.manual_seed(0)
    model = models.resnet18(num_classes=3)
    assert model.conv1.weight.flatten()[:2].tolist() == pytest.approx([-0.00100726, -0.00526499], abs=1e-6)
    output = model.to(device).double()(torch.randn(4, 3, 32, 32).to(device).double())
    assert output[0].tolist() == pytest.approx([0.62649, 0.79956, -0.04636], abs=1e-3)


def test_dilation_keeps_the_size_and_blocks_can_start_as_the_identity():
    options = {"replace_stride_with_dilation": [False, True, True], "zero_init_residual": True}
    model = models.ResNet(models.resnet.Bottleneck, [1, 1, 2, 1], width_per_group=4, **options)
    assert [block.conv2.dilation[0] for block in (*model.layer3, *model.layer4)] == [1, 2, 2]
    x = torch.rand(2, 1024, 3, 3)
    assert torch.equal(model.layer3[1](x), x)
    assert model.layer4(x).shape == (2, 2048, 3, 3)


def test_published_weights_are_chosen_by_name(monkeypatch):
    state = {key: torch.full_like(value, 2) for key, value in models.resnet18().state_dict().items()}
    asked = []
    monkeypatch.setattr(models.ResNet18_Weights, "get_state_dict", lambda self, **_: asked.append(self.url) or state)
    assert models.resnet18(weights="DEFAULT").fc.bias[0].item() == 2
    assert [url.rpartition("/")[2] for url in asked] == ["resnet18-f37072fd.pth"]
    with pytest.raises(ValueError, match="num_classes"):
        models.resnet18(weights="DEFAULT", num_classes=10)
