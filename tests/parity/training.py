"""A ResNet-18's first weights, its training in float64, and its rounding in float32 and float16."""

import os

import numpy as np
import torch
from torch.nn import functional as F
from torchvision.models import resnet18

# One ReLU that rounds to the other side of zero moves a gradient far more than all other rounding does, in either
# library, and float32 has one in about four batches of ten. So the lower quartile measures the rounding, and the mean
# those flips too.
BATCHES = 20


def flat(tensors):
    return np.concatenate([tensor.detach().double().cpu().numpy().ravel() for tensor in tensors])


def batch(seed, device, dtype):
    rng = np.random.default_rng(seed)
    images = rng.normal(size=(4, 3, 64, 64)).astype(np.float16)
    return torch.tensor(images).to(device, dtype), torch.tensor(rng.integers(0, 10, 4)).to(device)


def network_from(weights, device, dtype):
    network = resnet18(num_classes=10)
    torch.nn.utils.vector_to_parameters(torch.tensor(weights, dtype=torch.float32), network.parameters())
    return network.to(device, dtype)


def ten_losses(network, device):
    optimizer, losses = torch.optim.SGD(network.parameters(), 1e-3, momentum=0.9), []
    for seed in range(10):
        images, labels = batch(seed, device, torch.float64)
        optimizer.zero_grad()
        loss = F.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return np.array(losses)


def outputs_and_gradients(network, device, dtype):
    for seed in range(BATCHES):
        images, labels = batch(seed, device, dtype)
        outputs = network(images)
        yield flat([outputs]), flat(torch.autograd.grad(F.cross_entropy(outputs, labels), list(network.parameters())))


def record(device):
    torch.manual_seed(0)
    results = {"start": flat(resnet18(num_classes=10).parameters()).astype(np.float32)}
    path = os.path.join(os.environ["PARITY_FOLDER"], "weights.npy")
    if os.environ["PARITY_SIDE"] == "peer":
        np.save(path, results["start"])
    weights = np.load(path)
    results["losses"] = ten_losses(network_from(weights, device, torch.float64), device)
    exact = list(outputs_and_gradients(network_from(weights, device, torch.float64), device, torch.float64))
    for dtype in (torch.float32, torch.float16):
        rounded = outputs_and_gradients(network_from(weights, device, dtype), device, dtype)
        distances = [[np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(*pair)] for pair in zip(rounded, exact)]
        for what, column in zip(("outputs", "gradients"), zip(*distances)):
            results[f"{dtype} {what}, lower quartile"] = float(np.quantile(column, 0.25))
            results[f"{dtype} {what}, mean"] = float(np.mean(column))
    return results


def compare(ours, theirs):
    yield "seeded weights", np.abs(ours.pop("start") - theirs["start"]).max(), 1e-6
    yield "ten losses in float64", np.abs(ours.pop("losses") - theirs["losses"]).max(), 1e-8
    for name, distance in ours.items():
        yield f"distance from float64 of {name}", distance, 3 * theirs[name]
