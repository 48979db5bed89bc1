"""Detectors, segmenters and the later classifiers from one seed, in float64: weights, a training step and results."""

import re
import warnings
import zlib
from unittest import mock

import numpy as np
import torch
from torchvision import models

CLASSIFIERS = {
    "googlenet": 64, "inception_v3": 299, "mnasnet0_75": 64, "shufflenet_v2_x0_5": 64, "regnet_y_400mf": 64,
    "swin_t": 72, "swin_v2_t": 72, "maxvit_t": 224,
}  # fmt: skip
FAMILIES = "googlenet|inception|mnasnet|shufflenet|regnet|swin_|maxvit"
DENSE = [*models.list_models(models.detection), *models.list_models(models.segmentation)]
SMALL = {"min_size": (96, 128), "max_size": 160}
FEW = {"box_batch_size_per_image": 8, "rpn_post_nms_top_n_test": 12, "box_detections_per_img": 5}


def numbers(value):
    """All the numbers of a result, after the shapes of its parts."""
    if isinstance(value, dict):
        return np.concatenate([[zlib.crc32(" ".join(value).encode()) % 7], numbers(list(value.values()))])
    if isinstance(value, list | tuple):
        return np.concatenate([numbers(part) for part in value])
    return np.concatenate([value.shape, value.detach().cpu().double().numpy().ravel()])


def options(name):
    if name in CLASSIFIERS:
        return {}
    common = {"weights_backbone": None, "num_classes": 3}
    if "rcnn" in name:
        return common | SMALL | FEW
    if name.startswith(("retinanet", "fcos")):
        return common | SMALL | {"score_thresh": 0.001, "detections_per_img": 20}
    return common if name.startswith(("ssd", "lraspp")) else common | {"aux_loss": True}


def inputs(name, device):
    if not re.search("rcnn|retinanet|fcos|ssd", name):
        side = CLASSIFIERS.get(name, 48)
        return [torch.randn(2, 3, side, side).double().to(device)]
    images = [torch.rand(3, *size).double().to(device) for size in [(90, 120), (100, 70)]]
    boxes = torch.tensor([[5.0, 8, 60, 66], [30, 20, 69, 85], [2, 50, 30, 80]]).double()
    first = {
        "boxes": boxes,
        "labels": torch.tensor([1, 2, 1]),
        "masks": (torch.rand(3, 90, 120) > 0.5).byte(),
        "keypoints": torch.cat([torch.rand(3, 17, 2) * 70, torch.randint(2, (3, 17, 1))], 2),
    }
    empty = {key: value[:0] for key, value in first.items()} | {"masks": torch.zeros(0, 100, 70).byte()}
    return [images, [{key: value.to(device) for key, value in target.items()} for target in (first, empty)]]


def record_model(name, device):
    torch.manual_seed(0)
    model = models.get_model(name, **options(name))
    yield "weights", numbers([value.double().sum() for value in model.state_dict().values()])
    model, batch = model.to(device, torch.float64), inputs(name, device)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    result = model(*batch)
    if device == "cpu":  # a GPU draws other samples and dropouts
        yield "training", numbers(result)
        parts = result.values() if isinstance(result, dict) else result if isinstance(result, tuple) else [result]
        sum(part.square().mean() for part in parts).backward()
        yield "gradients", numbers([value.grad.norm() for value in model.parameters() if value.grad is not None])
        with torch.no_grad():
            yield "results", numbers(model.eval()(batch[0][:1]))


def parts(device):
    return [*DENSE, *(name for name in models.list_models(models) if re.match(FAMILIES, name))]


def record(device, names):
    results = {}
    for name in names:
        is_dense = name in DENSE
        with warnings.catch_warnings(action="ignore"):
            if name in CLASSIFIERS or (is_dense and "101" not in name):
                results |= {f"{name} {label}": value for label, value in record_model(name, device)}
            results[f"{name} layout"] = layout(name, is_dense)
        files = [
            (weights.name, weights.url, weights is type(weights).DEFAULT) for weights in models.get_model_weights(name)
        ]
        notes = [weights.meta["categories"] for weights in models.get_model_weights(name) if is_dense]
        results[f"{name} files"] = np.array([zlib.crc32(repr([files, notes]).encode()) % 1000 + 1])
        image = torch.arange(189.0).view(3, 7, 9).sin()
        results[f"{name} preparation"] = numbers(
            [w.transforms()(image)[:, ::9, ::9] for w in models.get_model_weights(name)]
        )
    return results


def layout(name, is_dense):
    """A checksum of the keys and the shapes. torchvision's RegNets compute their widths in tensors."""
    blocks, empty = torch.device("cpu" if name.startswith("regnet") else "meta"), torch.empty
    with blocks, mock.patch("torch.empty", lambda *size, **options: empty(*size, **options | {"device": "meta"})):
        state = models.get_model(name, **({"weights_backbone": None} if is_dense else {})).state_dict()
    return np.array([zlib.crc32(repr([(key, tuple(value.shape)) for key, value in state.items()]).encode()) % 1000 + 1])


def compare(ours, theirs):
    """The two draw float32 weights that differ in their last bits, which flips a few ReLUs and so moves gradients."""
    for label, expected in theirs.items():
        same_shape = ours[label].shape == expected.shape
        distance = float((np.abs(ours[label] - expected) / (np.abs(expected) + 1)).max()) if same_shape else np.inf
        yield label, distance, 5e-3 if label.endswith("gradients") else 1e-3
