"""Detectors, segmenters and the later classifiers, against values recorded from torchvision 0.28."""

import zlib

import pytest
import torch
from torch import nn
from torchvision import models
from torchvision.models import detection, segmentation
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.ops import MultiScaleRoIAlign

# A checksum of the keys and shapes of each state_dict.
LAYOUTS = {
    "googlenet": 3556939486,
    "inception_v3": 3217365932,
    "swin_v2_t": 1641427374,
    "deeplabv3_mobilenet_v3_large": 942722685,
    "lraspp_mobilenet_v3_large": 3580810181,
    "fcn_resnet50": 3097243623,
    "maskrcnn_resnet50_fpn_v2": 157289763,
    "retinanet_resnet50_fpn": 614150913,
    "ssd300_vgg16": 3023651914,
    "ssdlite320_mobilenet_v3_large": 3225951219,
}
# The losses, and then the best detection's numbers.
DETECTED = {
    "masks": [1.07589, 0.0997716, 0.882366, 0.693569, 0.0071416, 1.31826, 34.8054, 1.0, 81.818, 0.346339],
    "points": [1.12478, 0.0835699, 4.19769, 0.69313, 0.007059, 0.626063, 49.2715, 34.4632, 0.16197, 2.0, 0.352765],
    "retinanet": [1.12846, 0.611263, 0.000288508, 120.001, 0.0, 0.0100004],
    "fcos": [1.13828, 0.999044, 0.693295, 0.55103, 80.7593, 2.0, 0.089453],
    "ssd": [3.53161, 7.56192, 23.4814, 52.5587, 1.0, 0.770613],
}
OUTPUTS = {
    "ShuffleNet": [-0.0635897, 0.132071],
    "MNASNet": [-30.7641, 4.95603],
    "RegNet": [-0.0239092, -0.0278287],
    "Swin": [-0.0405701, 0.0329004],
    "SwinV2": [-0.0149343, -0.00311229],
    "MaxVit": [0.00796712, -0.000916245],
    "Inception": [0.0220548, 0.336192],
    "DeepLab": [0.40093, 0.565443],
}


def layout(name):
    is_dense = name not in models.list_models(models)
    with torch.device("meta"):
        state = models.get_model(name, **({"weights_backbone": None} if is_dense else {})).state_dict()
    return zlib.crc32(repr([(key, tuple(value.shape)) for key, value in state.items()]).encode())


def detector(name):
    backbone, sizes = nn.Conv2d(3, 32, 8, 8), {"min_size": 48, "max_size": 64}
    backbone.out_channels = [32] if name == "ssd" else 32
    anchors = AnchorGenerator(((16, 32),), ((0.5, 1.0),))
    if name == "ssd":
        return detection.ssd.SSD(backbone, DefaultBoxGenerator([[2]], 0.4), (48, 40), 3)
    if name == "retinanet":
        return detection.RetinaNet(backbone, 3, **sizes, anchor_generator=anchors, score_thresh=0)
    if name == "fcos":
        return detection.FCOS(
            backbone, 3, **sizes, anchor_generator=AnchorGenerator(((8,),), ((1.0,),)), score_thresh=0
        )
    pool = MultiScaleRoIAlign(["0"], 2, 2)
    parts = {"rpn_anchor_generator": anchors, "box_roi_pool": pool, "box_detections_per_img": 2, **sizes}
    if name == "masks":
        return detection.MaskRCNN(backbone, 3, mask_roi_pool=pool, mask_head=nn.Conv2d(32, 256, 1), **parts)
    return detection.KeypointRCNN(
        backbone, 3, keypoint_roi_pool=pool, keypoint_head=nn.Conv2d(32, 512, 1), num_keypoints=1, **parts
    )


def detected(name, device):
    """So few boxes are all sampled, whatever the device draws."""
    torch.manual_seed(0)
    model, image = detector(name).to(device, torch.float64), torch.rand(3, 40, 50).to(device, torch.float64)
    target = {
        "boxes": torch.tensor([[4.0, 6, 30, 33], [22, 10, 47, 24]]).double(),
        "labels": torch.tensor([1, 2]),
        "masks": (torch.rand(2, 40, 50) > 0.5).byte(),
        "keypoints": torch.tensor([[[9.0, 20, 1]], [[30, 12, 1]]]),
    }
    losses = model([image], [{key: value.to(device) for key, value in target.items()}])
    sum(losses.values()).backward()
    (found,) = model.eval()([image])
    best = [found[key][0].double().sum().item() for key in sorted(found)]
    return [*(loss.item() for loss in losses.values()), model.backbone.weight.grad.norm().item(), *best]


SMALL = {
    "ShuffleNet": lambda: models.ShuffleNetV2([1, 2, 1], [4, 8, 8, 8, 8], 2),
    "MNASNet": lambda: models.MNASNet(0.1, 2),
    "RegNet": lambda: models.RegNet(models.regnet.BlockParams.from_init_params(3, 8, 9, 2, 4, se_ratio=0.25), 2, 8),
    "Swin": lambda: models.SwinTransformer([2, 2], 8, [2, 1], [2, 2], [3, 3], num_classes=2),
    "SwinV2": lambda: models.SwinTransformer(
        [2, 2], 8, [2], [2], [3, 3], num_classes=2, block=models.swin_transformer.SwinTransformerBlockV2
    ),
    "MaxVit": lambda: models.MaxVit((32, 32), 8, 2, [8, 8], [2, 1], 4, 0.1, num_classes=2),
    "Inception": lambda: nn.Sequential(models.inception.InceptionB(3), nn.Conv2d(483, 2, 15)),
    "DeepLab": lambda: nn.Sequential(nn.AvgPool2d(8), segmentation.deeplabv3.DeepLabHead(3, 2, (2,))),
}


def seeded_output(name):
    torch.manual_seed(0)
    return SMALL[name]().double()(torch.randn(2, 3, 32, 32).double())[0].flatten()[:2].tolist()


@pytest.mark.parametrize("name", LAYOUTS)
def test_state_dicts_have_torchvisions_keys_and_shapes(name):
    assert layout(name) == LAYOUTS[name]


@pytest.mark.parametrize("name", DETECTED)
def test_a_seeded_detector_gives_torchvisions_losses_and_detections(name, device):
    assert detected(name, device) == pytest.approx(DETECTED[name], rel=2e-4, abs=1e-5)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_seeded_model_gives_torchvisions_output(name):
    assert seeded_output(name) == pytest.approx(OUTPUTS[name], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("name", ["masks", "points", "retinanet", "fcos", "ssd"])
def test_an_image_may_have_no_objects_but_no_flat_box(name):
    model, images = detector(name), [torch.rand(3, 40, 50)]
    nothing = {"boxes": torch.zeros(0, 4), "labels": torch.zeros(0).long(), "masks": torch.zeros(0, 40, 50).byte()}
    losses = model(images, [nothing | {"keypoints": torch.zeros(0, 1, 3)}])
    sum(losses.values()).backward()
    assert all(loss == 0 for key, loss in losses.items() if "reg" in key or "mask" in key or "keypoint" in key)
    assert model.backbone.weight.grad.isfinite().all()
    with pytest.raises(AssertionError, match=r"\[5.0, 5.0, 5.0, 9.0\]"):
        model(images, [{"boxes": torch.tensor([[5.0, 5, 5, 9]]), "labels": torch.tensor([1])}])


@pytest.mark.tallow_only
def test_the_names_in_the_published_files_load():
    heads = detection.mask_rcnn.MaskRCNNHeads(1, [1, 1], 1)
    heads.load_state_dict(
        {f"mask_fcn{int(key[0]) + 1}{key[3:]}": value * 0 + int(key[0]) for key, value in heads.state_dict().items()}
    )
    assert heads[1][0].bias.item() == 1
    assert detection.SSD300_VGG16_Weights.DEFAULT.meta["categories"][18] == "dog"
