"""The image classifiers besides ResNet, against values recorded from torchvision 0.28."""

import inspect
import pickle
import zlib

import pytest
import torch
from torchvision import models
from torchvision.models.feature_extraction import create_feature_extractor, get_graph_node_names

# A checksum of the keys and shapes of each state_dict.
LAYOUTS = {
    "alexnet": 990559497,
    "vgg11": 617451666,
    "vgg19_bn": 2995402277,
    "densenet161": 2841257587,
    "squeezenet1_0": 25875822,
    "mobilenet_v2": 4264682448,
    "mobilenet_v3_large": 3518311706,
    "efficientnet_b3": 2561334505,
    "efficientnet_v2_s": 2122137152,
    "convnext_tiny": 3091411833,
    "vit_b_32": 3332882026,
}
OUTPUTS = {
    "DenseNet": [-0.07201, -0.32645],
    "SqueezeNet": [0.0, 0.0, 0.0, 0.13614, 0.0],
    "MobileNetV2": [0.18941, -0.06213],
    "MobileNetV3": [-0.00341, -0.00176],
    "EfficientNet": [0.56825, 0.34539],
    "ConvNeXt": [0.13436, 0.08386],
    "ViT": [-1.17, -0.54456],
}
SMALL = {
    "DenseNet": lambda: models.DenseNet(4, (2, 2), 8, num_classes=2),
    "SqueezeNet": lambda: models.squeezenet1_1(num_classes=5),
    "MobileNetV2": lambda: models.mobilenet_v2(num_classes=2, width_mult=0.25),
    "MobileNetV3": lambda: models.mobilenet_v3_small(num_classes=2, reduced_tail=True, dilated=True),
    "EfficientNet": lambda: models.EfficientNet([models.efficientnet.MBConvConfig(4, 3, 2, 8, 16, 3)], 0.2, 0.5, 2),
    "ConvNeXt": lambda: models.ConvNeXt(
        [models.convnext.CNBlockConfig(*row) for row in [(8, 16, 2), (16, None, 1)]], 0.3, 1.0, 2
    ),
    "ViT": lambda: models.VisionTransformer(32, 8, 2, 2, 8, 16, num_classes=2).apply(
        lambda part: getattr(part, "reset_parameters", int)()
    ),
}


def layout(name):
    with torch.device("meta"):
        state = models.get_model(name).state_dict()
    return zlib.crc32(repr([(key, tuple(value.shape)) for key, value in state.items()]).encode())


def seeded_output(name):
    torch.manual_seed(0)
    return SMALL[name]().double()(torch.randn(4, 3, 32, 32).double())[0].tolist()


@pytest.mark.parametrize("name", LAYOUTS)
def test_state_dicts_have_torchvisions_keys_and_shapes(name):
    assert layout(name) == LAYOUTS[name]


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_seeded_model_gives_torchvisions_output_in_training(name):
    assert seeded_output(name) == pytest.approx(OUTPUTS[name], abs=1e-4)


def test_weights_know_how_to_prepare_an_image():
    prepared = models.get_weight("EfficientNet_V2_L_Weights.DEFAULT").transforms()(torch.full((3, 9, 12), 255).byte())
    assert (prepared.shape, prepared.min().item()) == ((3, 480, 480), 1)
    assert pickle.loads(pickle.dumps(models.VGG16_Weights.DEFAULT)) is models.VGG16_Weights.IMAGENET1K_V1
    assert models.list_models(include="vgg1[16]*", exclude="*_bn") == ["vgg11", "vgg16"]


@pytest.mark.tallow_only
def test_the_older_names_in_published_files_load(monkeypatch):
    state = models.densenet121().state_dict()
    old = {key.replace("norm1", "norm.1").replace("conv2", "conv.2"): value for key, value in state.items()}
    monkeypatch.setattr(models.DenseNet121_Weights, "get_state_dict", lambda self, **_: old)
    assert all(map(torch.equal, models.densenet121(pretrained=True).state_dict().values(), state.values()))
    first, second = SMALL["ViT"](), SMALL["ViT"]()
    second.load_state_dict(
        {
            key.replace("mlp.0", "mlp.linear_1").replace("mlp.3", "mlp.linear_2"): value
            for key, value in first.state_dict().items()
        }
    )
    assert all(map(torch.equal, first.parameters(), second.parameters()))


def test_nodes_have_torchvisions_names_and_an_extractor_keeps_only_what_it_runs():
    model, x = models.resnet.ResNet(models.resnet.BasicBlock, [1] * 4), torch.randn(2, 3, 32, 32)
    inner = ["conv1", "bn1", "relu", "conv2", "bn2", "add", "relu_1"]
    assert get_graph_node_names(model)[1][4:12] == ["maxpool", *(f"layer1.0.{name}" for name in inner)]
    extractor = create_feature_extractor(model, {"layer1": "stage", "maxpool": "stem"}).eval()
    features = extractor(x)
    assert list(features) == ["stem", "stage"] and not hasattr(extractor, "layer2")
    assert torch.equal(features["stage"], model.layer1(features["stem"]))
    vit = models.VisionTransformer(32, 16, 1, 2, 8, 8).eval()
    tokens = create_feature_extractor(vit, ["encoder.ln", "getitem_5"])(x)
    assert torch.equal(tokens["getitem_5"], tokens["encoder.ln"][:, 0])


def test_features_are_the_results_of_inner_modules(device):
    model, x = SMALL["DenseNet"]().eval(), torch.randn(1, 3, 32, 32).to(device)
    features = create_feature_extractor(model, {"features.pool0": "early", "features.transition1": "late"}).to(device)(
        x
    )
    assert torch.equal(features["early"], model.features[:4](x))
    assert torch.equal(features["late"], model.features[:6](x))
    with pytest.raises(ValueError, match="nowhere"):
        create_feature_extractor(model, ["nowhere"])


def test_a_transformer_with_a_stem_of_convolutions_starts_as_torchvisions_does():
    from torchvision.models.vision_transformer import ConvStemConfig, VisionTransformer

    torch.manual_seed(0)
    model = VisionTransformer(8, 4, 1, 1, 4, 4, conv_stem_configs=[ConvStemConfig(5, 3, 2), ConvStemConfig(6, 3, 2)])
    state = model.conv_proj.state_dict()
    sums = [state[f"{name}.weight"].sum().item() for name in ("conv_bn_relu_0.0", "conv_bn_relu_1.0", "conv_last")]
    assert sums == pytest.approx([-1.211, 0.6205, -4.0425], abs=1e-4)  # recorded from torchvision 0.28
    assert not state["conv_last.bias"].any() and model(torch.rand(2, 3, 8, 8)).shape == (2, 1000)


@pytest.mark.tallow_only
def test_the_base_of_weights_states_the_arguments_that_it_takes():
    arguments = {"value": "Mine", "names": ["FIRST"]}
    inspect.signature(models.WeightsEnum).bind(**arguments)
    assert [member.name for member in models.WeightsEnum(**arguments)] == ["FIRST"]
