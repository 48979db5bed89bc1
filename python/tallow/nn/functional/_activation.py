"""Activation functions."""

from __future__ import annotations

from tallow._C import Tensor

__all__ = ["relu", "relu_"]

relu_ = Tensor.relu_


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element, or zero where it is negative."""
    return input.relu_() if inplace else input.relu()
