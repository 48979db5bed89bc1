"""Every image classifier, loaded with a torchvision state_dict whose values are random, so that outputs are of order 1.

The peer leaves each state's keys and shapes, and the batch norms' statistics as it measured them. Both sides then draw
the same weights, which spares the disk 15 GB.
"""

import math
import os
import pickle
import re
from pathlib import Path

import numpy as np
import torch
from torchvision import models

FAMILIES = "resne|wide_|vgg|alexnet|densenet|squeezenet|mobilenet|efficientnet|convnext|vit_"
SMOOTH = ("efficientnet", "convnext", "vit_")
SEEDED = ["densenet121", "squeezenet1_1", "mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0", "convnext_tiny"]
NOISE = np.random.default_rng(0).standard_normal(1_000_003, np.float32)


def draw(key, shape, place):
    values = np.resize(np.roll(NOISE, 7919 * place)[: math.prod(shape)], shape)
    if key.endswith("num_batches_tracked"):
        return np.zeros((), np.int64)
    if key.endswith("weight") and len(shape) > 1:
        return values * np.float32(math.sqrt(shape[0] / values.size))
    if re.search(
        r"\.[1-9]\d*\.(bn3|block\.[13]\.1)\.weight", key
    ):  # as in a trained net; else depth magnifies rounding
        return values * np.float32(0.02) + np.float32(0.1)
    return values * np.float32(0.1) + np.float32(0.5 if key.endswith(("weight", "running_var", "layer_scale")) else 0)


def build(name, size):
    path = Path(os.environ["PARITY_FOLDER"], f"{name}.state")
    with torch.device("meta"):
        model = models.get_model(name, **({"image_size": size} if name.startswith("vit_") else {}))
    peer = os.environ["PARITY_SIDE"] == "peer"
    layout = (
        {key: tuple(value.shape) for key, value in model.state_dict().items()}
        if peer
        else pickle.loads(path.read_bytes())
    )
    state = {
        key: draw(key, entry, place) if isinstance(entry, tuple) else entry
        for place, (key, entry) in enumerate(layout.items())
    }
    assert list(model.state_dict()) == list(state), f"{name} has other keys, or has them in another order"
    model.load_state_dict({key: torch.from_numpy(value) for key, value in state.items()}, assign=True)
    model.eval().requires_grad_(False)
    if peer:
        norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.train().momentum = 1.0
        model(torch.from_numpy(NOISE[-8 * 3 * size**2 :].reshape(8, 3, size, size)))
        path.write_bytes(
            pickle.dumps(layout | {key: value.numpy() for key, value in model.state_dict().items() if "running" in key})
        )
    return model.eval()


def run(model, size, device, dtype):
    images = torch.from_numpy(NOISE[: 2 * 3 * size**2].reshape(2, 3, size, size)).to(device, dtype).requires_grad_()
    output = model.to(device, dtype)(images)
    (gradient,) = torch.autograd.grad(output, images, torch.from_numpy(NOISE[:2000].reshape(2, 1000)).to(output))
    return output.detach().cpu().numpy(), gradient.cpu().numpy()


def parts(device):
    return [name for name in models.list_models(models) if re.match(FAMILIES, name)]


def record(device, names):
    torch.backends.cudnn.allow_tf32, results = False, {}
    for name in names:
        size = 56 if name == "vit_h_14" else 64
        model = build(name, size)
        results[f"{name} output"], gradient = run(model, size, device, torch.float32)
        if name.startswith(SMOOTH):
            results[f"{name} input gradient"] = gradient
        else:  # in float32, rounding puts a few of the million ReLU inputs on the other side of zero
            results[f"{name} input gradient, float64"] = run(model, size, device, torch.float64)[1]
        for weights in models.get_model_weights(name):
            text = weights.url + repr(weights is type(weights).DEFAULT) + weights.name
            results[f"{weights!r} file"] = np.frombuffer(text.encode(), np.uint8).astype(float)
            results[f"{weights!r} preparation"] = weights.transforms()(torch.from_numpy(NOISE[:189].reshape(3, 7, 9)))[
                :, ::9, ::9
            ].numpy()
        if name in SEEDED:
            torch.manual_seed(0)
            results[f"{name} seeded, training"] = (
                models.get_model(name).double()(torch.randn(4, 3, 64, 64).double()).detach().numpy()
            )
    return results


def compare(ours, theirs):
    for label, expected in theirs.items():
        same_shape = ours[label].shape == expected.shape
        yield (
            label,
            float(np.abs(ours[label] - expected).max() / np.abs(expected).max()) if same_shape else np.inf,
            1e-4,
        )
