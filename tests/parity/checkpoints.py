"""Tallow trains and saves. PyTorch loads those files with weights_only=True, and both train on from them."""

import os
from pathlib import Path

import numpy as np
import torch
from torch import nn

TALLOW_FIRST = True
OPTIMIZERS = {"SGD": {"momentum": 0.9}, "Adam": {}, "AdamW": {"amsgrad": True}, "RMSprop": {"momentum": 0.5}}
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]


def run(name, device):
    layers = [nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten(), nn.Linear(64, 5)]
    model = nn.Sequential(*layers).to(device)
    optimizer = getattr(torch.optim, name)(model.parameters(), lr=0.01, **OPTIMIZERS[name])
    return {"model": model, "optimizer": optimizer, "schedule": torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)}


def train(parts, device):
    for _ in range(3):
        images, labels = torch.randn(8, 3, 6, 6).to(device), torch.randint(5, (8,)).to(device)
        parts["optimizer"].zero_grad()
        nn.functional.cross_entropy(parts["model"](images), labels).backward()
        parts["optimizer"].step()
        parts["schedule"].step()


def flat(tensors):
    return np.concatenate([tensor.detach().cpu().double().numpy().ravel() for tensor in tensors])


def record(device):
    folder, saves = Path(os.environ["PARITY_FOLDER"]), os.environ["PARITY_SIDE"] == "tallow"
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    results = {}
    for name, zipped in [*((name, True) for name in OPTIMIZERS), ("Adam", False)]:
        path, parts = folder / f"{name}-{zipped}.pt", run(name, device)
        if saves:
            train(parts, device)
            state = {key: part.state_dict() for key, part in parts.items()} | {"random": torch.get_rng_state()}
            torch.save(state, path, _use_new_zipfile_serialization=zipped)
        else:
            state = torch.load(path, weights_only=True)
            for key, part in parts.items():
                part.load_state_dict(state[key])
            torch.set_rng_state(state["random"])
        train(parts, device)
        results[f"resuming {name} from the {'zip' if zipped else 'legacy'} format"] = flat(
            parts["model"].state_dict().values()
        )

    if saves:
        grid = torch.arange(24.0, device=device).view(4, 6)
        tensors = [grid, grid.t()[1::2], nn.Parameter(grid[0]), *(grid.to(getattr(torch, name)) for name in DTYPES)]
        torch.save(tensors, folder / "tensors.pt")
        torch.save(model := parts["model"], folder / "module.pt")
    else:
        tensors = torch.load(folder / "tensors.pt", weights_only=True, mmap=True)
        with torch.serialization.safe_globals([type(layer) for layer in parts["model"].modules()]):
            model = torch.load(folder / "module.pt", weights_only=True)
    tensors[0].neg_()  # shows in its views
    results["dtypes and shared storages"] = flat(tensors)
    results["types, strides and devices"] = [
        (type(t).__name__, str(t.dtype), t.stride(), t.device.type) for t in tensors
    ]
    results["a whole module"] = flat([model.eval()(torch.ones(1, 3, 6, 6, device=device))])
    return results


def compare(ours, theirs):
    for label, value in ours.items():
        if isinstance(value, list):
            yield label, float(value != theirs[label]), 0
        else:
            yield label, float(np.abs(value - theirs[label]).max()), 1e-5
