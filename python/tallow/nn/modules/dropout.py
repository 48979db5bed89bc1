"""Layers that drop a random part of their input while training."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.modules.module import Module


class _DropoutNd(Module):
    _repr_fields = ("p", "inplace")

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"{type(self).__name__}: the probability must be from 0 to 1, got {p}")
        self.p, self.inplace = p, inplace


class Dropout(_DropoutNd):
    """Zeroes each element with probability `p`, and scales the rest up to keep the mean.

    After `eval()` it returns its input.

    Args:
        p: from 0 to 1. What is kept is divided by 1 - p.
        inplace: whether to overwrite the input, which saves memory.

    Shapes:
        Any, and the output has the same.

    Example:
        >>> sorted(set(nn.Dropout(0.5)(torch.ones(100)).tolist()))
        [0.0, 2.0]
    """

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class Dropout1d(_DropoutNd):
    """Dropout of whole channels of (N, C, L) or (C, L)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(_DropoutNd):
    """Dropout of whole channels of (N, C, H, W)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)


class Dropout3d(_DropoutNd):
    """Dropout of whole channels of (N, C, D, H, W) or (C, D, H, W)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.inplace)


class AlphaDropout(_DropoutNd):
    """Dropout that keeps the mean and variance of SELU activations."""

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training, self.inplace)


class FeatureAlphaDropout(_DropoutNd):
    """`AlphaDropout` of whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training, self.inplace)
