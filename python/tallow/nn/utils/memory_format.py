"""Laying out the weights of a model's convolutions, and nothing else, in another order."""

from __future__ import annotations

from tallow import _core
from tallow.nn.modules.conv import _ConvNd
from tallow.nn.modules.module import Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]


def _converted(module: Module, memory_format: _core.memory_format, ndim: int) -> Module:
    for layer in module.modules():
        if isinstance(layer, _ConvNd) and layer.weight.ndim == ndim:
            layer.weight.data = layer.weight.detach().clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(module: Module, memory_format: _core.memory_format) -> Module:
    """Gives the weight of each 2D convolution a memory format, in place."""
    return _converted(module, memory_format, 4)


def convert_conv3d_weight_memory_format(module: Module, memory_format: _core.memory_format) -> Module:
    """Gives the weight of each 3D convolution a memory format, in place."""
    return _converted(module, memory_format, 5)
