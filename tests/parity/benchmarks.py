"""The result and every gradient of each benchmark, at the benchmark's own size and in its own precision.

The peer runs each once more in a wider dtype. Tallow must lie about as near to that as the peer itself does.
"""

import importlib.util
import os
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.modules import module as every_module
from torch.utils import _pytree

SOURCE = Path(__file__).parents[2] / "python/tallow/cli/bench/workloads.py"
ONLY_ON_GPU = {"resnet152-half"}
FLIPS = 2e-2  # what a few ReLUs that round to the other side of zero do to a gradient, in either library
LOSS_SCALE = 1024  # without which float16 gradients underflow, and both libraries give only noise
ROUNDING = {"cpu": 1e-4, "cuda": 5e-3}  # of a result, which on a GPU passes through 16 bits or TF32


def load_workloads():
    """Without the optimizers' steps, so that a second call has the same weights."""
    spec = importlib.util.spec_from_file_location("workloads", SOURCE)
    workloads = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(workloads)

    def training(network, loss, optimizer):
        def step():
            network.zero_grad()
            value = loss()
            value.backward()
            return value.item()

        return step

    workloads.training = training
    return workloads.WORKLOADS


@torch.no_grad()
def make_comparable(network):
    """No dropout, no zero matrix to hide the gradients below it, and batch norms that do not amplify rounding.

    As initialised, a deep network of batch norms is chaotic: in 16 bits, rounding alone changes its gradients wholly.
    A ReLU over the logits is kept far from zero, on both sides: there one flip is 3% of the last bias's gradient.
    """
    if isinstance(network, nn.Sequential) and isinstance(network[-1], nn.ReLU):
        network[-2].bias[::2], network[-2].bias[1::2] = 2.5, -2.5
    for name, part in network.named_modules():
        if isinstance(part, nn.Dropout):
            part.p = 0.0
        elif isinstance(part, nn.Linear) and not part.weight.any():
            part.weight.copy_(torch.randn(part.weight.shape) * 0.02)
        elif isinstance(part, nn.BatchNorm2d) and name.endswith("bn3"):
            part.weight.fill_(0.2)
        elif isinstance(part, nn.BatchNorm2d):
            part.bias.fill_(2.5)


class Watch:
    """Finds the networks that a workload calls, and can make them run in a wider dtype."""

    def __init__(self):
        self.networks, self.depth, self.widened = [], 0, False

    def __enter__(self):
        self.hooks = [
            every_module.register_module_forward_pre_hook(self.before),
            every_module.register_module_forward_hook(self.after),
        ]
        return self

    def __exit__(self, *exception):
        for hook in self.hooks:
            hook.remove()

    def before(self, network, inputs):
        self.depth += 1
        if self.depth > 1:
            return None
        if network not in self.networks:
            self.networks.append(network)
            make_comparable(network)
        if not self.widened:
            narrow = torch.is_autocast_enabled("cuda") or any(p.element_size() == 2 for p in network.parameters())
            self.wider = torch.float32 if narrow else torch.float64
            return None
        torch.set_autocast_enabled("cuda", False)
        network.to(self.wider)
        for x in _pytree.tree_leaves(inputs):
            if torch.is_tensor(x) and x.is_floating_point():
                x.data = x.data.to(self.wider)  # in place, as a cache of keys is kept from call to call
        return None

    def after(self, network, inputs, output):
        self.depth -= 1
        if self.depth > 0 or not torch.is_tensor(output):
            return None
        if output.requires_grad:
            output.register_hook(lambda gradient: gradient * LOSS_SCALE)
        return output.float() if self.widened else None  # as the targets of a loss are

    def results_of(self, call):
        results = {"result": np.array([call()], np.float32)}
        for index, network in enumerate(self.networks):
            gradients = {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
            results |= {f"{index}.{name}": g.float().cpu().numpy().ravel().copy() for name, g in gradients.items()}
        return results


def distances(name, build, device):
    """For the result and each gradient: its distance from the wider run, and that run's norm."""
    path = Path(os.environ["PARITY_FOLDER"], f"{name}.npz")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = False
    call = build(device, "")
    with Watch() as watch:
        results = watch.results_of(call)
        if os.environ["PARITY_SIDE"] == "peer":
            watch.widened = True
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                exact = watch.results_of(call)
            np.savez(path, **exact)
        else:
            exact = dict(np.load(path))
    return {key: (np.linalg.norm(results.get(key, np.nan) - x), np.linalg.norm(x)) for key, x in exact.items()}


def parts(device):
    return [name for name in load_workloads() if device != "cpu" or name not in ONLY_ON_GPU]


def record(device, names):
    workloads = load_workloads()
    return device, {name: distances(name, workloads[name], device) for name in names}


def allowance(peer_distance, norm):
    """A gradient that is zero but for rounding has no scale other than the peer's rounding."""
    return 30 * peer_distance if peer_distance > norm else 3 * peer_distance + FLIPS * norm


def compare(ours, theirs):
    (device, ours), (_, theirs) = ours, theirs
    for name, peers in theirs.items():
        own = ours[name]
        (distance, norm), peer_distance = own.pop("result"), peers.pop("result")[0]
        yield f"{name}, result", distance / norm, 3 * peer_distance / norm + ROUNDING[device]
        if not peers:
            continue
        shares = {key: np.nan_to_num(own[key][0] / (allowance(*peers[key]) + 1e-30), nan=np.inf) for key in peers}
        worst = max(shares, key=shares.get)
        yield f"{name}, worst of {len(shares)} gradients ({worst}) as a share of its allowance", shares[worst], 1
        middles = [np.median([distance / (norm + 1e-30) for distance, norm in side.values()]) for side in (own, peers)]
        yield f"{name}, median error of the gradients (PyTorch's is {middles[1]:.2g})", middles[0], 0.25
