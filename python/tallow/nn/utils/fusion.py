"""Folding a trained batch norm into the layer before it."""

from __future__ import annotations

import copy

from tallow._C import Tensor
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter


def _fold(
    weight: Tensor,
    bias: Tensor | None,
    mean: Tensor,
    var: Tensor,
    eps: float,
    scale: Tensor | None,
    shift: Tensor | None,
    dim: int,
) -> tuple[Parameter, Parameter]:
    factor = (var + eps).rsqrt() * (1 if scale is None else scale)
    folded_weight = weight * factor.reshape([-1 if at == dim else 1 for at in range(weight.dim())])
    folded_bias = (-mean if bias is None else bias - mean) * factor + (0 if shift is None else shift)
    trained = weight.requires_grad if bias is None else bias.requires_grad
    return Parameter(folded_weight.to(weight.dtype), weight.requires_grad), Parameter(
        folded_bias.to(weight.dtype), trained
    )


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one convolution that equals a convolution and a batch norm."""
    return _fold(conv_w, conv_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b, int(transpose))


def fuse_linear_bn_weights(
    linear_w: Tensor, linear_b: Tensor | None, bn_rm: Tensor, bn_rv: Tensor, bn_eps: float, bn_w: Tensor, bn_b: Tensor
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one linear layer that equals a linear layer and a batch norm."""
    return _fold(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b, 0)


def fuse_conv_bn_eval(conv: Module, bn: Module, transpose: bool = False) -> Module:
    """A copy of a convolution with the batch norm after it folded in. Both must be in eval mode."""
    if conv.training or bn.training or bn.running_mean is None:
        raise AssertionError("a batch norm can be folded in only in eval mode, and with running statistics")
    fused = copy.deepcopy(conv)
    statistics = bn.running_mean, bn.running_var, bn.eps
    fused.weight, fused.bias = _fold(conv.weight, conv.bias, *statistics, bn.weight, bn.bias, int(transpose))
    return fused


def fuse_linear_bn_eval(linear: Module, bn: Module) -> Module:
    """A copy of a linear layer with the batch norm after it folded in. Both must be in eval mode."""
    return fuse_conv_bn_eval(linear, bn)
