"""Copies of a model for several GPUs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow.nn.modules.module import Module

__all__ = ["replicate"]


def _replica(network: Module, device: Any, detach: bool) -> Module:
    twins = {id(module): module._replicate_for_data_parallel() for module in network.modules()}
    tensors = {id(t): (t.detach() if detach else t).to(device) for t in (*network.parameters(), *network.buffers())}
    for module in network.modules():
        twin = twins[id(module)]
        twin._modules.update((name, twins.get(id(child))) for name, child in module._modules.items())
        twin._buffers.update((name, tensors.get(id(buffer))) for name, buffer in module._buffers.items())
        vars(twin).update((name, tensors.get(id(parameter))) for name, parameter in module._parameters.items())
    return twins[id(network)]


def replicate(network: Module, devices: Sequence[Any], detach: bool = False) -> list[Module]:
    """A twin on each device. Its weights are plain tensors, whose gradients reach the original's unless `detach`."""
    return [_replica(network, device, detach) for device in devices]
